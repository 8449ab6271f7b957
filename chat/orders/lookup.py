"""Finds a customer's orders from what people type."""

import re
import unicodedata
from datetime import date, datetime

from django.db.models import F, Max, QuerySet

from chat import access
from chat.access import Customer
from chat.models import Order, OrderImport, OrderItem, order_key

_WELL_FORMED = re.compile(r"[#№\s]*\w[\w\s#./\-\u2010-\u2015\u2212]*")
_NEWEST_FIRST = (F("placed_at").desc(nulls_last=True), "-id")


def is_well_formed(number: str) -> bool:
    return bool(_WELL_FORMED.fullmatch(unicodedata.normalize("NFKC", number)) and order_key(number))


def _in_full(orders: QuerySet[Order]) -> QuerySet[Order]:
    return orders.prefetch_related("items", "shipments")


def matching_numbers(customer: Customer, typed: str) -> list[str]:
    """The numbers of the customer's orders that `typed` can mean; only the closest kind of match counts."""
    owned = access.orders(customer)
    if not is_well_formed(typed):
        return list(owned.filter(number=typed).values_list("number", flat=True))
    key = order_key(typed)
    near = list(
        owned.filter(key__contains=key.lstrip("0")).order_by(*_NEWEST_FIRST).values_list("number", "key")
    )
    return (
        [number for number, _ in near if number.lstrip("#").upper() == typed.strip().lstrip("#").upper()]
        or [number for number, stored in near if stored == key]
        or [number for number, stored in near if re.sub(r"\D", "", stored).lstrip("0") == key.lstrip("0")]
    )


def by_numbers(customer: Customer, numbers: list[str]) -> list[Order]:
    found = {order.number: order for order in _in_full(access.orders(customer).filter(number__in=numbers))}
    return [found[number] for number in numbers if number in found]


def search(
    customer: Customer,
    *,
    limit: int,
    offset: int = 0,
    product: str = "",
    status: str = "",
    placed_after: date | None = None,
    placed_before: date | None = None,
) -> list[Order]:
    """Newest first. Both dates are inclusive, and an order without a date passes them: it may be meant."""
    orders = access.orders(customer)
    if status:
        orders = orders.filter(status=status)
    if placed_after:
        orders = orders.exclude(placed_at__date__lt=placed_after)
    if placed_before:
        orders = orders.exclude(placed_at__date__gt=placed_before)
    if stems := _stems(product):
        # Compared here because SQLite ignores case in ASCII only.
        items = OrderItem.objects.filter(order__in=orders).values_list("order_id", "name", "sku")
        orders = orders.filter(
            pk__in={pk for pk, name, sku in items if all(stem in _fold(f"{name} {sku}") for stem in stems)}
        )
    return list(_in_full(orders.order_by(*_NEWEST_FIRST))[offset : offset + limit])


def _fold(text: str) -> str:
    return "".join(
        char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char)
    )


def _stems(words: str) -> list[str]:
    """Plural endings go, so that "bottles" finds a bottle and "batteries" a battery."""
    return [re.sub(r"(?<=\w{3})(ies|es|s|y)$", "", word) for word in re.findall(r"\w+", _fold(words))]


def data_updated_at(order: Order | None = None) -> datetime | None:
    """When the shop's order data was last brought up to date; for one order, later if staff edited it."""
    imported: datetime | None = OrderImport.objects.aggregate(at=Max("finished_at"))["at"]
    if order:
        return max(order.updated_at, imported or order.updated_at)
    return imported or access.last_order_change()
