"""The default order source: our own tables, filled by imports and staff."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import F, QuerySet

from chat import access
from chat.access import Customer
from chat.models import Order, OrderImport, OrderItem, Shipment, order_key
from chat.orders.source import ItemData, OrderData, OrderSource, ShipmentData
from chat.orders.writer.provenance import Provenance
from chat.orders.writer.statement import SHOP

_AS_STORED = (
    "number", "status", "placed_at", "eta", "currency", "total", "refunded", "email", "source_status",
)  # fmt: skip


class OrderTables(OrderSource):
    def numbers(self, customer: Customer) -> list[str]:
        newest_first = access.orders(customer).order_by(F("placed_at").desc(nulls_last=True), "-id")
        return list(newest_first.values_list("number", flat=True))

    def orders(self, customer: Customer, numbers: Sequence[str]) -> list[OrderData]:
        return in_full(access.orders(customer).filter(number__in=numbers))

    def as_of(self, customer: Customer) -> datetime | None:
        return updated_at()

    def belongs_to_another(self, customer: Customer, typed: str) -> bool:
        return access.belongs_to_another(customer, order_key(typed))


def in_full(orders: QuerySet[Order]) -> list[OrderData]:
    found = list(orders.values("id", "stated_at", "other_sources", *_AS_STORED))
    if not found:
        return []
    ids = [row["id"] for row in found]
    items, shipments = _by_order(OrderItem, ItemData, ids), _by_order(Shipment, ShipmentData, ids)
    return [
        OrderData(
            **{name: row[name] for name in _AS_STORED},
            items=items[row["id"]],
            shipments=shipments[row["id"]],
            as_of=Provenance(row["stated_at"], row["other_sources"]).vouched_at(),
        )
        for row in found
    ]


def updated_at() -> datetime | None:
    """When new orders could last have come in: with the shop's export or, where there is none, by hand."""
    exports = OrderImport.objects.filter(source=SHOP).order_by("-finished_at")
    return exports.values_list("finished_at", flat=True).first() or access.newest_order_stated_at()


def _by_order(model: Any, shape: Any, ids: list[int]) -> dict[int, list[Any]]:
    found = defaultdict(list)
    rows = model.objects.filter(order_id__in=ids).values_list("order_id", *shape.__dataclass_fields__)
    for order_id, *fields in rows:
        found[order_id].append(shape(*fields))
    return found
