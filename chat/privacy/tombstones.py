"""Keeps erased orders out of later imports, without keeping their numbers or addresses."""

import hmac
import logging
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.conf import settings
from django.utils.encoding import force_bytes

from chat.conf import conf
from chat.models import Tombstone
from chat.orders.importing import stored
from chat.orders.importing.parsed import ParsedOrder, identity

logger = logging.getLogger(__name__)

NOTE = "Skipped, as their customer was erased"
# A file may give only the day, in any time zone, and a new order must never pass for an old one.
SURELY_EARLIER = timedelta(days=2)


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


def barred(orders: list[ParsedOrder]) -> set[str]:
    """Erased orders, and older ones under an erased address that had never been imported."""
    erased = dict(Tombstone.objects.values_list("digest", "erased_at"))
    keys = _keys_in_use()
    found = [order for key in keys for order in orders if _is_erased(order, key, erased)]
    # Staff have entered it again, or it belongs to another account.
    return {order.number for order in found} - {order.number for order, _ in stored.with_states(found)}


def _is_erased(order: ParsedOrder, key: bytes, erased: dict[str, datetime]) -> bool:
    if _digest(key, "order", identity(order.number)) in erased:
        return True
    erased_at = erased.get(_digest(key, "address", order.email))
    return bool(erased_at and order.placed_at and order.placed_at < erased_at - SURELY_EARLIER)


def _keys_in_use() -> list[bytes]:
    secrets = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS, *conf().former_secret_keys)
    known = {_mark(key): key for key in map(force_bytes, secrets)}
    marks = set(Tombstone.objects.values_list("key_mark", flat=True).distinct())
    if marks - known.keys():
        logger.warning(
            "Customers were erased under another SECRET_KEY, so this import may bring their orders back. "
            "Add that key to CHAT_FORMER_SECRET_KEYS."
        )
    return [known[mark] for mark in marks & known.keys()]
