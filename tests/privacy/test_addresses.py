"""In a shop's own project, where anybody may type any address into their profile."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth import get_user_model
from django.core.checks import run_checks

from chat.models import Order
from chat.privacy import export, tombstones
from chat.privacy.subjects import Subject
from tests.support.cast import make_order

KIM = "kim@shop.test"


@pytest.fixture(autouse=True)
def _host(settings):
    del settings.CHAT_EMAILS_VERIFIED
    settings.CHAT_ERASE_ACCOUNTS = False


@pytest.fixture
def mallory(transactional_db):
    return get_user_model().objects.create_user("mallory", KIM, "secret")


@pytest.fixture
def owner_of(transactional_db, import_rows):
    def import_one(number, email=KIM):
        import_rows(f"{number},{email},shipped,")
        return Order.objects.get(number=number).customer

    return import_one


def change_address(user, email):
    user.email = email
    user.save()


@pytest.mark.parametrize("allauth", [True, False])
def test_a_typed_address_gets_no_orders(mallory, owner_of, monkeypatch, allauth):
    monkeypatch.setattr("chat.orders.importing.owners.apps.is_installed", lambda name: allauth)
    assert owner_of("1") is None
    assert get_user_model().objects.count() == 1


def test_waiting_orders_find_their_owner_once_the_host_declares(mallory, owner_of, settings):
    owner_of("1")
    settings.CHAT_EMAILS_VERIFIED = True
    assert owner_of("1") == mallory


def test_an_address_that_allauth_verified_needs_no_declaration(mallory, owner_of):
    EmailAddress.objects.create(user=mallory, email=KIM, verified=True)
    assert owner_of("1") == mallory


def test_an_imported_account_gets_orders_under_the_address_it_was_made_for(owner_of):
    kim = owner_of("1")
    get_user_model().objects.create_user("mallory", KIM)
    assert owner_of("2") == kim
    kim.set_password("secret")
    kim.save()
    assert owner_of("3") == kim


@pytest.mark.parametrize("saved", [True, False])
def test_an_imported_account_gets_none_under_an_edited_address(owner_of, saved):
    mallory = owner_of("1", "mallory@shop.test")
    if saved:
        change_address(mallory, KIM)
    else:
        get_user_model().objects.update(email=KIM, username=KIM)
    assert owner_of("2") is None


def test_being_given_one_order_proves_no_address(mallory, owner_of):
    make_order(mallory, "1", email=KIM)
    assert owner_of("2") is None


def test_the_order_form_gives_nothing_to_a_typed_address(mallory, admin_client):
    lines = {f"{name}-{count}_FORMS": 0 for name in ("items", "shipments") for count in ("TOTAL", "INITIAL")}
    admin_client.post("/admin/chat/order/add/", {"number": "1", "email": KIM, "status": "shipped", **lines})
    assert Order.objects.get().customer is None


def test_a_typed_address_adds_nothing_to_an_export(mallory):
    make_order(None, "1", email=KIM)
    export.for_staff(Subject.of(mallory), file := BytesIO())
    assert json.loads(ZipFile(file).read("orders.json")) == []


def test_erasure_spares_the_orders_of_a_typed_address_and_says_so(mallory, command):
    make_order(None, "1", email=KIM)
    assert "Not included: 1 order without an owner" in command("erase_customer", "mallory", "--yes")
    assert Order.objects.get().email == KIM
    assert tombstones.erased_addresses([KIM]) == set()


def test_an_address_that_was_only_typed_is_not_erased_as_a_former_one(mallory, command):
    change_address(mallory, "mallory@shop.test")
    command("erase_customer", "mallory", "--yes")
    assert tombstones.erased_addresses([KIM]) == set()


def test_check_asks_the_host_to_decide(settings):
    assert "CHAT_EMAILS_VERIFIED" in run_checks(tags=["chat"])[0].hint
    settings.CHAT_EMAILS_VERIFIED = False
    assert run_checks(tags=["chat"]) == []
