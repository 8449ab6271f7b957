"""Keeps erased orders out of later imports, without keeping their numbers or addresses."""

import hmac
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Protocol

from django.conf import settings
from django.db.models import QuerySet
from django.utils.encoding import force_bytes

from chat.conf import conf
from chat.models import Order, Tombstone, order_key
from chat.orders.importing.options import ImportRefused
from chat.orders.writer.statement import identity

NOTE = "Skipped, as their customer was erased"
KEY_LOST = (
    "Customers were erased under another SECRET_KEY, and without it their orders could come back. Add that "
    "key to CHAT_FORMER_SECRET_KEYS. If it is lost for good, run the command forget_erasures."
)
# A file may give only the day, in any time zone, and a new order must never pass for an old one.
SURELY_EARLIER = timedelta(days=2)
BATCH = 900  # under the smallest limit that SQLite sets on parameters


class Incoming(Protocol):
    @property
    def number(self) -> str: ...
    @property
    def email(self) -> str | None: ...
    @property
    def placed_at(self) -> datetime | None: ...


def _digest(key: bytes, kind: str, value: str) -> str:
    return hmac.digest(key, f"chat.erased {kind} {value}".encode(), "sha256").hex()


def _mark(key: bytes) -> str:
    return _digest(key, "key", "")[:16]


def add(numbers: Iterable[str], addresses: Iterable[str]) -> None:
    key = force_bytes(settings.SECRET_KEY)
    digests = {_digest(key, "order", identity(number)) for number in numbers}
    digests |= {_digest(key, "address", address) for address in addresses}
    Tombstone.objects.bulk_create(
        [Tombstone(digest=digest, key_mark=_mark(key)) for digest in digests],
        update_conflicts=True,
        unique_fields=["digest"],
        update_fields=["erased_at"],
    )


def barred(orders: Iterable[Incoming]) -> set[str]:
    """Erased orders, and any under an erased address whose date does not show it to be new."""
    erased = dict(Tombstone.objects.values_list("digest", "erased_at"))
    keys = _keys_in_use()
    found = [order.number for order in orders for key in keys if _is_erased(order, key, erased)]
    # Staff have entered it again, or it belongs to another account.
    stored = _stored_identities(found)
    return {number for number in found if identity(number) not in stored}


def erased_addresses(emails: Iterable[str]) -> set[str]:
    """Those of `emails` that an erased customer had, spelled as they were given."""
    erased = set(Tombstone.objects.values_list("digest", flat=True))
    keys = _keys_in_use()
    return {email for email in emails for key in keys if _digest(key, "address", email.lower()) in erased}


def _is_erased(order: Incoming, key: bytes, erased: dict[str, datetime]) -> bool:
    if _digest(key, "order", identity(order.number)) in erased:
        return True
    erased_at = erased.get(_digest(key, "address", (order.email or "").lower()))
    return bool(erased_at and (not order.placed_at or order.placed_at < erased_at - SURELY_EARLIER))


def _stored_identities(numbers: list[str]) -> set[str]:
    stored: set[str] = set()
    for start in range(0, len(numbers), BATCH):
        found = Order.objects.filter(key__in=[order_key(one) for one in numbers[start : start + BATCH]])
        stored.update(map(identity, found.values_list("number", flat=True)))
    return stored


def unreadable() -> QuerySet[Tombstone]:
    """Those that were made with a key that is no longer in the settings."""
    return Tombstone.objects.exclude(key_mark__in=list(_known_keys()))


def _known_keys() -> dict[str, bytes]:
    secrets = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS, *conf().former_secret_keys)
    return {_mark(key): key for key in map(force_bytes, secrets)}


def _keys_in_use() -> list[bytes]:
    known = _known_keys()
    marks = set(Tombstone.objects.values_list("key_mark", flat=True).distinct())
    if marks - known.keys():
        raise ImportRefused(KEY_LOST)
    return [known[mark] for mark in marks]
