"""A newer file is believed. An older one neither rolls orders back nor makes the data count as fresh."""

from datetime import timedelta

import pytest
from django.utils import timezone

from chat.models import Order, OrderImport
from chat.orders.tables import in_full, updated_at

HEADER = "order_id,email,status,placed_at,total\n"
OLD = HEADER + "1,,processing,2026-03-01,10\n"
NEW = HEADER + "1,,processing,2026-03-01,20\n2,,pending,2026-03-05,5\n"
NOW = timezone.now().replace(microsecond=0)
YESTERDAY, LAST_WEEK = NOW - timedelta(days=1), NOW - timedelta(days=7)


def ages():
    return {order.number: order.as_of for order in in_full(Order.objects.all())}


def total():
    return Order.objects.get(number="1").total


def test_the_data_is_as_fresh_as_the_file_however_often_it_is_imported(load):
    for _ in range(2):
        load(NEW, saved=LAST_WEEK)
        assert updated_at() == in_full(Order.objects.all())[0].as_of == LAST_WEEK


def test_a_new_export_without_changes_makes_the_data_fresh(load):
    load(NEW, saved=LAST_WEEK)
    load(NEW, saved=YESTERDAY)
    assert updated_at() == YESTERDAY


def test_a_newer_file_is_believed_even_when_the_order_goes_backwards(load):
    header = "order_id,email,status,placed_at,tracking_number\n"
    load(header + "C-1,kim@shop.test,cancelled,2026-03-01,\nC-2,,pending,2026-03-05,\n")
    for status, tracking in [("processing", ""), ("shipped", "1Z1")]:
        assert load(header + f"C-1,kim@shop.test,{status},2026-03-01,{tracking}\n", "-v0") == ""
        assert Order.objects.get(number="C-1").status == status


def test_a_shipped_order_goes_back_and_the_summary_says_so(load):
    load(NEW.replace("processing", "shipped"), saved=YESTERDAY)
    assert "No longer shipped: 1 ('1')" in load(NEW)
    assert Order.objects.get(number="1").status == "processing"


@pytest.mark.parametrize("verbosity", ["-v0", "-v1"])
def test_an_older_file_changes_nothing_and_says_so(load, verbosity):
    load(NEW, saved=YESTERDAY)
    assert "newer (--allow-rollback applies them): 1 ('1')" in load(OLD, verbosity, saved=LAST_WEEK)
    assert total() == 20
    assert updated_at() == YESTERDAY
    assert OrderImport.objects.latest("pk").skipped == 1


def test_cron_hears_of_orders_skipped_as_unknown(load):
    assert load("order_id,carrier\n9,UPS\n", "-v0", "--skip-unknown") == "Skipped as unknown: 1 ('9')\n"


def test_an_older_file_is_applied_on_request(load):
    load(NEW, saved=YESTERDAY)
    load(OLD, "--allow-rollback", saved=LAST_WEEK)
    assert total() == 10
    assert ages()["1"] == LAST_WEEK


@pytest.mark.parametrize("option", ["--allow-rollback", "--exported-at=2099-01-01"])
def test_an_earlier_file_with_a_new_time_is_refused_until_the_operator_vouches_for_it(load, refusal, option):
    load(OLD, saved=LAST_WEEK)
    load(NEW, saved=YESTERDAY)
    assert option.partition("=")[0] in refusal(OLD)
    load(OLD, option)
    assert total() == 10


def test_an_earlier_file_that_undoes_nothing_is_no_fresher_for_being_copied(load):
    load(OLD, saved=LAST_WEEK)
    load(OLD + "2,,pending,2026-03-05,5\n", saved=YESTERDAY)
    assert "a copy of an earlier file" in load(OLD)
    assert updated_at() == ages()["1"] == YESTERDAY


def test_an_unseen_file_that_lacks_later_orders_may_not_unship_one(load, refusal):
    load(NEW.replace("processing", "shipped"), saved=YESTERDAY)
    assert "--allow-rollback" in refusal(OLD)


@pytest.mark.parametrize(
    "other", ["order_id,carrier,tracking_number\n2,UPS,1Z1\n", "order_id,status\n2,delivered\n"]
)
def test_a_carriers_row_makes_neither_another_order_nor_the_list_fresh(load, other):
    load(NEW, saved=LAST_WEEK)
    load(other)
    assert updated_at() == ages()["1"] == LAST_WEEK


def test_an_order_is_as_old_as_the_last_word_on_its_status(load):
    load(NEW, saved=LAST_WEEK)
    load("order_id,tracking_number\n1,1Z1\n", saved=YESTERDAY)
    load("order_id,status\n2,delivered\n", saved=YESTERDAY)
    assert ages() == {"1": LAST_WEEK, "2": YESTERDAY}


def test_an_export_vouches_only_for_the_orders_in_it(load):
    load(NEW, saved=LAST_WEEK)
    load(OLD, saved=YESTERDAY)
    assert ages() == {"1": YESTERDAY, "2": LAST_WEEK}


def test_an_older_file_still_adds_orders_that_are_missing(load):
    load(NEW, saved=YESTERDAY)
    assert "1 created" in load(OLD + "0,,delivered,2026-02-01,1\n", saved=LAST_WEEK)
    assert (total(), updated_at()) == (20, YESTERDAY)


def test_a_save_from_code_yields_only_to_a_later_file(load):
    load(OLD, saved=LAST_WEEK)
    Order.objects.get().save()
    load(NEW, saved=YESTERDAY)
    assert total() == 10
    load(NEW)
    assert total() == 20


def test_the_operator_may_state_the_time_but_not_one_in_the_future(load):
    load(NEW, "--exported-at", LAST_WEEK.isoformat())
    assert updated_at() == LAST_WEEK
    load(NEW, "--exported-at", "2099-01-01")
    assert NOW <= updated_at() <= timezone.now()
