"""Reads the stored orders that a file speaks of, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Max

from chat.models import Order, OrderImport, OrderItem, Shipment, order_key
from chat.orders.importing.options import ImportRefused
from chat.orders.importing.parsed import ORDER_FIELDS, Item, Parcel, ParsedOrder, identity

BATCH = 900  # under the smallest limit that SQLite sets on parameters


@dataclass(slots=True)
class StoredOrder:
    values: dict[str, Any]
    items: list[Item]
    parcels: list[Parcel]


def version() -> dict[str, Any]:
    """Changes whenever an order is added, saved, deleted or imported."""
    # Apart, each is answered from an index.
    return {
        "count": Order.objects.count(),
        **Order.objects.aggregate(Max("updated_at")),
        **OrderImport.objects.aggregate(Max("id")),
    }


def with_states(orders: list[ParsedOrder]) -> Iterator[tuple[ParsedOrder, dict[str, Any]]]:
    """The orders that are stored, with just enough to tell which side is newer."""
    for start in range(0, len(orders), BATCH):
        batch = {identity(order.number): order for order in orders[start : start + BATCH]}
        found = Order.objects.filter(key__in={order_key(order.number) for order in batch.values()})
        for values in found.values("number", "status", "refunded", "stated_at", "last_export"):
            if order := batch.get(identity(values["number"])):
                yield order, dict(values)


def with_stored(orders: list[ParsedOrder]) -> Iterator[tuple[ParsedOrder, StoredOrder | None]]:
    for start in range(0, len(orders), BATCH):
        batch = orders[start : start + BATCH]
        found = Order.objects.filter(key__in={order_key(order.number) for order in batch})
        rows = list(found.values("id", "number", "customer_id", "stated_at", *ORDER_FIELDS))
        ids = [values["id"] for values in rows]
        items = _lines(OrderItem.objects.filter(order__in=ids), Item)
        parcels = _lines(Shipment.objects.filter(order__in=ids), Parcel)
        known = defaultdict(list)
        for values in rows:
            stored = StoredOrder(values, items[values["id"]], parcels[values["id"]])
            known[identity(values["number"])].append(stored)
        for order in batch:
            matches = known[identity(order.number)]
            if len(matches) > 1:
                numbers = " and ".join(match.values["number"] for match in matches)
                raise ImportRefused(f"{numbers} are both stored. Delete or renumber one.", order.row)
            yield order, matches[0] if matches else None


def _lines(rows: Any, line: Any) -> dict[int, list[Any]]:
    by_order = defaultdict(list)
    for order_id, *values in rows.values_list("order_id", *line._fields):
        by_order[order_id].append(line(*values))
    return by_order
