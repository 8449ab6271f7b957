"""The shipped contract test passes our tables, and fails each kind of leak."""

import unittest
from functools import cache

import pytest
from django.db import transaction

from chat.models import Order
from chat.orders.tables import OrderTables, in_full
from chat.testing import OrderSourceContract
from tests.support.cast import make_order, make_user


class ForOurTables(OrderSourceContract):
    def make_customer(self, email, *, is_staff):
        return make_user(email.partition("@")[0], is_staff=is_staff, is_superuser=is_staff)

    def make_order(self, customer, number):
        return make_order(customer, number, email=customer.email if customer else "").number


def failures(source):
    class Case(ForOurTables, unittest.TestCase):
        def make_source(self):
            return source

    result = unittest.TestResult()
    for test in unittest.defaultTestLoader.loadTestsFromTestCase(Case):
        with transaction.atomic():
            test.run(result)
            transaction.set_rollback(True)
    assert result.testsRun
    return [trace for _, trace in result.failures + result.errors]


def seeing(visible):
    class Source(OrderTables):
        def numbers(self, customer):
            return [order.number for order in visible(customer).order_by("-pk")]

        def orders(self, customer, numbers):
            return in_full(visible(customer).filter(number__in=numbers))

    return Source()


def own(customer):
    return Order.objects.filter(customer=customer)


class FetchesAnyNumber(OrderTables):
    def orders(self, customer, numbers):
        return in_full(Order.objects.filter(number__in=numbers))


class ListsEveryNumber(OrderTables):
    def numbers(self, customer):
        return Order.objects.values_list("number", flat=True)


class RefusesAForeignOrderAloud(OrderTables):
    def orders(self, customer, numbers):
        if Order.objects.filter(number__in=numbers).exclude(customer=customer).exists():
            raise PermissionError
        return super().orders(customer, numbers)


class CachesByNumber(OrderTables):
    def __init__(self):
        self.slot = cache(lambda number: [])

    def orders(self, customer, numbers):
        for order in super().orders(customer, numbers):
            self.slot(order.number)[:] = [order]
        return [order for number in numbers for order in self.slot(number)]


LEAKS = {
    "fetches any number": FetchesAnyNumber(),
    "lists every number": ListsEveryNumber(),
    "refuses a foreign order aloud": RefusesAForeignOrderAloud(),
    "caches by number": CachesByNumber(),
    "shows staff everything": seeing(lambda user: Order.objects.all() if user.is_staff else own(user)),
    "shows guests' orders": seeing(lambda user: own(user) | own(None)),
    "matches part of an address": seeing(lambda user: Order.objects.filter(email__contains=user.email)),
    "shows nothing": seeing(lambda user: Order.objects.none()),
}


@pytest.mark.parametrize("source", [OrderTables(), seeing(own)], ids=["our tables", "the leaky ones, mended"])
def test_a_sound_source_passes(db, source):
    assert failures(source) == []


@pytest.mark.parametrize("fault", LEAKS)
def test_a_faulty_source_fails(db, fault):
    assert failures(LEAKS[fault])
