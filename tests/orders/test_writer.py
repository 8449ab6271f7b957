"""The writer, as a source with times of its own uses it."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chat.models import Order
from chat.orders.tables import in_full
from chat.orders.writer import Source, Statement, write
from chat.orders.writer.lines import fold_untracked, merge_items, merge_parcels
from chat.orders.writer.statement import ITEM_FIELDS, PARCEL_FIELDS, SHOP, STAFF, Item, Parcel
from chat.privacy import tombstones

EVERYTHING = frozenset({"eta", "items", *ITEM_FIELDS, *PARCEL_FIELDS})
seeded = settings(derandomize=True, database=None, max_examples=200, deadline=None)


def at(seconds):
    return datetime(2026, 3, 14, tzinfo=UTC) + timedelta(seconds=seconds)


def test_each_statement_of_a_batch_has_its_own_time(db):
    write(Source(SHOP), *(Statement(number, at(2), status="processing") for number in "12"))
    plan = write(
        Source(SHOP), Statement("1", at(1), status="pending"), Statement("2", at(3), status="pending")
    )
    assert plan.outdated == ["1"]
    assert dict(Order.objects.values_list("number", "status")) == {"1": "processing", "2": "pending"}


def test_a_late_statement_yields_only_the_field_that_staff_changed_since(db):
    write(Source(SHOP), Statement("1", at(1), status="processing"))
    write(Source(STAFF, by_hand=True), Statement("1", at(3), eta=date(2026, 4, 1)))
    write(Source(SHOP), Statement("1", at(2), status="shipped", eta=date(2026, 5, 1)))
    assert Order.objects.values_list("status", "eta").get() == ("shipped", date(2026, 4, 1))


@pytest.mark.parametrize("by_hand", [True, False])
def test_only_a_person_may_enter_an_erased_order_again(db, by_hand):
    tombstones.add(["1"], [])
    write(Source(SHOP, by_hand=by_hand), Statement("1", at(1), status="shipped"))
    assert Order.objects.exists() is by_hand


items = st.lists(
    st.sampled_from([Item(name, sku, n) for name in "ab" for sku in ("", "x", "y") for n in (1, 2)])
)
parcels = st.lists(
    st.sampled_from([Parcel(c, n) for c in ("", "UPS", "DHL") for n in ("", "1", "2") if c or n]),
    unique_by=lambda parcel: parcel.key or parcel.carrier,
).map(fold_untracked)


@seeded
@given(items, items, st.sampled_from([frozenset(), EVERYTHING]))
def test_merging_items_twice_is_the_same_as_once(stored, new, covers):
    once = merge_items(stored, new, covers)
    assert merge_items(once, new, covers) == once


@seeded
@given(parcels, parcels, parcels)
def test_the_tracking_numbers_are_those_that_the_sources_last_gave(first, carriers, second):
    stored = []
    for name, new in [(SHOP, first), ("carrier", carriers), (SHOP, second)]:
        stored = merge_parcels(stored, new, EVERYTHING, Source(name))
    numbers = sorted(parcel.key for parcel in stored if parcel.key)
    assert numbers == sorted({parcel.key for parcel in carriers + second} - {""})


@pytest.mark.django_db
@settings(seeded, max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from(["pending", "shipped"]), items, parcels), min_size=1, max_size=3),
    st.data(),
)
def test_however_statements_are_doubled_and_reordered_the_newest_holds(history, data):
    Order.objects.all().delete()
    for n in data.draw(st.permutations([*range(len(history))] * 2)):
        status, lines, sent = history[n]
        said = Statement("1", at(n), status=status, items=[Item("c"), *lines], parcels=list(sent))
        said.covers = EVERYTHING
        write(Source(SHOP), said)
    (order,), (status, lines, sent) = in_full(Order.objects.all()), history[-1]
    assert order.status == status
    assert order.as_of == at(len(history) - 1)
    assert sorted((i.name, i.sku, i.quantity) for i in order.items) == sorted(
        i[:3] for i in [Item("c"), *lines]
    )
    assert sorted((s.carrier, s.tracking_number) for s in order.shipments) == sorted(p[:2] for p in sent)
