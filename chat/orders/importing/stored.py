"""Reads the stored orders that a file speaks of, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max

from chat.models import Order, OrderItem, Shipment, order_key
from chat.orders.importing.options import ImportRefused
from chat.orders.importing.parsed import ORDER_FIELDS, Item, Parcel, ParsedOrder, identity

BATCH = 900  # under the smallest limit that SQLite sets on parameters


@dataclass(slots=True)
class StoredOrder:
    values: dict[str, Any]
    items: list[Item]
    parcels: list[Parcel]


def version() -> dict[str, Any]:
    """Changes whenever an order is added, saved or deleted."""
    return Order.objects.aggregate(Count("id"), Max("updated_at"))


def with_stored(orders: list[ParsedOrder]) -> Iterator[tuple[ParsedOrder, StoredOrder | None]]:
    for start in range(0, len(orders), BATCH):
        batch = orders[start : start + BATCH]
        found = Order.objects.filter(key__in={order_key(order.number) for order in batch})
        items = _lines(OrderItem.objects.filter(order__in=found), Item)
        parcels = _lines(Shipment.objects.filter(order__in=found), Parcel)
        known = defaultdict(list)
        for values in found.values("id", "number", "customer_id", *ORDER_FIELDS):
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
