"""One box for number, email, product and tracking number. Each table is read once, with no join."""

from functools import reduce
from operator import and_, or_
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Replace

from chat.models import Order, OrderItem, Shipment, order_key

MAX_LENGTH = 254
MAX_WORDS = 8
FEW = 240  # Four such lists fit the smallest limit that SQLite sets on parameters.


def search(orders: QuerySet[Order], typed: str) -> QuerySet[Order]:
    if not (typed := typed.strip()[:MAX_LENGTH]):
        return orders
    key = order_key(typed)
    # Among many orders, 1042 is also part of hundreds of longer numbers.
    if key and (exact := orders.filter(key=key)).exists():
        return exact
    named = reduce(and_, (_contains("name", word) for word in typed.split()[:MAX_WORDS]))
    items = OrderItem.objects.filter(named | Q(sku__iexact=typed))
    shipments = Shipment.objects.alias(compact=Replace("tracking_number", Value(" "))).filter(
        compact__icontains=typed.replace(" ", "")
    )
    own = _contains("email", typed) | (Q(key__contains=key) if key else Q())
    found = _among("pk", Order.objects.filter(own), "pk")
    found |= _among("pk", items, "order") | _among("pk", shipments, "order")
    if "@" in typed:
        users = get_user_model()
        owners = users._base_manager.filter(_contains(users.get_email_field_name(), typed))
        found |= _among("customer", owners, "pk")
    return orders.filter(found)


def _among(field: str, rows: QuerySet[Any], column: str) -> Q:
    """The list runs its query twice, to count and to show, so a few matches are fetched once beforehand."""
    values = rows.order_by().values_list(column, flat=True)
    few = list(values[:FEW])
    return Q(**{f"{field}__in": few if len(few) < FEW else values})


def _contains(field: str, text: str) -> Q:
    # SQLite ignores case in ASCII only.
    spellings = {text} if text.isascii() else {text, text.lower(), text.upper(), text.capitalize()}
    return reduce(or_, (Q(**{f"{field}__icontains": spelling}) for spelling in spellings))
