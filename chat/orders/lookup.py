"""Finds a customer's orders from what people type, in whichever source the shop has.

Any function that takes a customer may raise `OrdersUnavailable`.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import islice

from django.utils import timezone

from chat.access import Customer
from chat.models import order_key
from chat.orders.gateway import OrdersUnavailable, ask
from chat.orders.source import OrderData
from chat.orders.spelling import loose_key, without_label

# The most that a source is asked for in one call.
ORDERS_AT_ONCE = 100

_WELL_FORMED = re.compile(r"[#№\s]*\w[\w\s#./\-\u2010-\u2015\u2212]*")


def is_well_formed(number: str) -> bool:
    return bool(_WELL_FORMED.fullmatch(without_label(number)) and order_key(number))


def _numbers(customer: Customer) -> list[str]:
    return ask(lambda source: list(source.numbers(customer)))


def matching_numbers(customer: Customer, typed: str) -> list[str]:
    """The numbers of the customer's orders that `typed` can mean; only the closest kind of match counts."""
    owned = _numbers(customer)
    if not is_well_formed(typed):
        return [typed] if typed in owned else []
    # As typed first, because a shop's numbers may begin with "No" or "Order".
    for spelling in dict.fromkeys([typed, without_label(typed)]):
        if found := _closest(spelling, owned):
            return found
    return []


def _closest(typed: str, owned: list[str]) -> list[str]:
    key = loose_key(typed)
    core = key.lstrip("0") or "0"
    near = [(number, stored) for number in _may_hold(core, owned) if core in (stored := loose_key(number))]
    return (
        [number for number, _ in near if number.lstrip("#").upper() == typed.strip().lstrip("#").upper()]
        or [number for number, stored in near if stored == key]
        or [number for number, stored in near if re.sub(r"\D", "", stored).lstrip("0") == key.lstrip("0")]
    )


def _may_hold(core: str, numbers: list[str]) -> list[str]:
    """A quick sieve: working out the keys of 1,000 numbers would take longer than reading them."""
    for digit in set(core).intersection("0123456789"):
        numbers = [number for number in numbers if digit in number or not number.isascii()]
    return numbers


def by_numbers(customer: Customer, numbers: Sequence[str]) -> list[OrderData]:
    return list(_in_full(customer, numbers))


def _in_full(customer: Customer, numbers: Sequence[str]) -> Iterator[OrderData]:
    for start in range(0, len(numbers), ORDERS_AT_ONCE):
        yield from _fetch(customer, numbers[start : start + ORDERS_AT_ONCE])


def _fetch(customer: Customer, numbers: Sequence[str]) -> list[OrderData]:
    found = ask(lambda source: {order.number: order for order in source.orders(customer, numbers)})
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
) -> list[OrderData]:
    """Newest first. Both dates are inclusive, and an order without a date passes them: it may be meant."""
    numbers, stems = _numbers(customer), _stems(product)
    if not (stems or status or placed_after or placed_before):
        return by_numbers(customer, numbers[offset : offset + limit])

    def matches(order: OrderData) -> bool:
        day = order.placed_at and timezone.localdate(order.placed_at, timezone.get_default_timezone())
        names = (_fold(f"{item.name} {item.sku}") for item in order.items)
        return (
            status in ("", order.status)
            and (not day or (placed_after or date.min) <= day <= (placed_before or date.max))
            and (not stems or any(all(stem in name for stem in stems) for name in names))
        )

    return list(islice(filter(matches, _in_full(customer, numbers)), offset, offset + limit))


def _fold(text: str) -> str:
    return "".join(
        char for char in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(char)
    )


def _stems(words: str) -> list[str]:
    """Plural endings go, so that "bottles" finds a bottle and "batteries" a battery."""
    return [re.sub(r"(?<=\w{3})(ies|es|s|y)$", "", word) for word in re.findall(r"\w+", _fold(words))]


def data_updated_at(customer: Customer) -> datetime | None:
    return ask(lambda source: source.as_of(customer))


def belongs_to_another(customer: Customer, typed: str) -> bool:
    """For the staff's log only. A failure counts as no, or it could set a foreign order apart."""
    spellings = dict.fromkeys([typed, without_label(typed), loose_key(without_label(typed))])
    try:
        return ask(lambda source: any(source.belongs_to_another(customer, one) for one in spellings))
    except OrdersUnavailable:
        return False
