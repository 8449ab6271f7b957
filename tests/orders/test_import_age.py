"""An older file neither rolls orders back nor makes the data count as fresh."""

from datetime import timedelta

import pytest
from django.utils import timezone

from chat.models import Order
from chat.orders.tables import in_full, updated_at

HEADER = "order_id,email,status,placed_at,total\n"
OLD = HEADER + "1,,processing,2026-03-01,10\n"
NEW = HEADER + "1,,processing,2026-03-01,20\n2,,pending,2026-03-05,5\n"
NOW = timezone.now().replace(microsecond=0)
YESTERDAY, LAST_WEEK = NOW - timedelta(days=1), NOW - timedelta(days=7)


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


@pytest.mark.parametrize("saved", [LAST_WEEK, NOW], ids=["by its time", "by its content, once copied"])
def test_an_older_file_is_known(load, saved):
    load(NEW, saved=YESTERDAY)
    assert "Left alone" in load(OLD, saved=saved)
    assert (total(), updated_at()) == (20, YESTERDAY)


def test_a_copy_whose_statuses_are_behind_is_not_fresh(load):
    load(OLD.replace("processing", "shipped"), saved=YESTERDAY)
    assert "does not count as fresh" in load(OLD)
    assert (Order.objects.get().status, updated_at()) == ("shipped", YESTERDAY)


def test_an_older_file_still_adds_orders_that_are_missing(load):
    load(NEW, saved=YESTERDAY)
    assert "1 created" in load(OLD + "0,,delivered,2026-02-01,1\n", saved=LAST_WEEK)
    assert (total(), updated_at()) == (20, YESTERDAY)


def test_a_staff_edit_yields_only_to_a_later_file(load):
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
