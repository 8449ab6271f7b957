"""Reads the stored orders that statements speak of, a batch at a time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Max, Q

from chat.models import Order, OrderImport, OrderItem, Shipment, order_key
from chat.orders.importing.options import ImportRefused
from chat.orders.writer.statement import ORDER_FIELDS, Item, Parcel, Statement, identity

BATCH = 900  # under the smallest limit that SQLite sets on parameters

# An order's columns, with its "items" and "parcels".
StoredOrder = dict[str, Any]


def version() -> dict[str, Any]:
    """Changes whenever an order is added, changed, deleted or imported."""
    # Apart, each is answered from an index.
    return {
        "count": Order.objects.count(),
        **Order.objects.aggregate(Max("updated_at")),
        **OrderImport.objects.aggregate(Max("id")),
    }


def with_stored(statements: list[Statement]) -> Iterator[tuple[Statement, StoredOrder | None]]:
    for start in range(0, len(statements), BATCH):
        batch = statements[start : start + BATCH]
        keys = {order_key(said.number) for said in batch if said.id is None}
        found = Order.objects.filter(Q(key__in=keys) | Q(pk__in={said.id for said in batch} - {None}))
        rows: list[Any] = list(
            found.values("id", "number", "customer_id", "stated_at", "other_sources", *ORDER_FIELDS)
        )
        ids = [order["id"] for order in rows]
        items = read_lines(OrderItem.objects.filter(order__in=ids), Item)
        parcels = read_lines(Shipment.objects.filter(order__in=ids), Parcel)
        known: dict[int | str, list[StoredOrder]] = defaultdict(list)
        for order in rows:
            order["items"], order["parcels"] = items[order["id"]], parcels[order["id"]]
            known[identity(order["number"])].append(order)
            known[order["id"]].append(order)
        for said in batch:
            matches = known[said.id or identity(said.number)]
            if len(matches) > 1:
                numbers = " and ".join(match["number"] for match in matches)
                raise ImportRefused(f"{numbers} are both stored. Delete or renumber one.", said.row)
            yield said, matches[0] if matches else None


def read_lines(rows: Any, line: Any) -> dict[int, list[Any]]:
    by_order = defaultdict(list)
    for order_id, *values in rows.values_list("order_id", *line._fields):
        by_order[order_id].append(line(*values))
    return by_order
