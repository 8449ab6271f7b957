"""What the shop's developer runs before serving, in one process because each start is slow."""

import unittest

import django
from django.contrib.auth.hashers import make_password
from django.core.management import call_command
from django.test import TestCase

django.setup()

from chat.testing import OrderSourceContract  # noqa: E402
from tests.embed.shop.models import Member, Purchase  # noqa: E402


class PurchasesKeepTheContract(OrderSourceContract, TestCase):
    def make_customer(self, email, *, is_staff):
        return Member.objects.create(address=email, is_staff=is_staff, is_superuser=is_staff)

    def make_order(self, customer, number):
        return Purchase.objects.create(buyer=customer, reference=number, product="Mug").reference


call_command("check", fail_level="WARNING")
call_command("migrate", verbosity=0)
call_command("collectstatic", interactive=False, verbosity=0)
assert unittest.main(exit=False).result.wasSuccessful()

password = make_password("secret")
dana = Member.objects.create(address="dana@example.com", password=password, credit="12.50")
omar = Member.objects.create(address="omar@example.com", password=password)
Member.objects.create(address="sam@example.com", password=password, is_staff=True, is_superuser=True)
Purchase.objects.create(buyer=dana, reference="S-7001", product="Teapot", sent=True)
Purchase.objects.create(buyer=omar, reference="S-7002", product="Grinder")
