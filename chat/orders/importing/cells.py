"""Readers for one cell each. They raise ValueError with the rest of a sentence that starts with the cell."""

import re
import sys
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from babel.numbers import list_currencies
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from chat.models import OrderStatus, order_key
from chat.text import clean_text

MAX_CELL_LENGTH = 2000
CURRENCY_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "US$": "USD", "R$": "BRL", "ZŁ": "PLN"}
UNKNOWN_STATUS = (
    "is not a known status. Say what it means with --status 'WORD=STATUS', "
    f"where STATUS is one of {', '.join(OrderStatus.values)}."
)

_NOTHING = {"", "-", "--", "–", "—", "n/a", "null", "none", "nan", "tbd", "unknown"}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|#+)")
_ORDINARY_NUMBER = re.compile(r"[#A-Z-]*[0-9][0-9A-DF-Z-]*")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,. '’])\d{3}(?:\1\d{3})*")
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\u200b\ufeff]")

_STATUS_SPELLINGS = {
    OrderStatus.PENDING: "pending payment, awaiting payment, unpaid, new",
    OrderStatus.PROCESSING: "paid, confirmed, in progress, preparing, packed, unfulfilled, awaiting shipment",
    OrderStatus.ON_HOLD: "hold, held",
    OrderStatus.PARTIALLY_SHIPPED: "partly shipped, part shipped, partially fulfilled",
    OrderStatus.SHIPPED: "sent, dispatched, despatched, fulfilled, completed, in transit, out for delivery",
    OrderStatus.CANCELLED: "canceled, void, voided",
    OrderStatus.REFUNDED: "fully refunded",
    OrderStatus.FAILED: "payment failed",
}


def keyword(cell: str) -> str:
    """A column name or a status without its case, spaces and punctuation."""
    return order_key(cell).lower()


_STATUSES = {keyword(status): status for status in OrderStatus.values} | {
    keyword(word): status.value for status, words in _STATUS_SPELLINGS.items() for word in words.split(",")
}


def text(cell: str, limit: int = MAX_CELL_LENGTH) -> str:
    """One clean line, or blank where the cell says that there is no value."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", clean_text(_INVISIBLE.sub("", cell)))
    cell = " ".join(cell.split())
    if len(cell) > limit:
        raise ValueError(f"is longer than {limit:,} characters.")
    if cell.startswith("#") and _SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError("is a spreadsheet error. Correct or clear the cell.")
    return "" if cell.lower() in _NOTHING else cell


def plain(cell: str, limit: int = MAX_CELL_LENGTH) -> str:
    """Text in which full-width letters and digits count as ordinary ones."""
    return text(unicodedata.normalize("NFKC", cell), limit)


def identifier(cell: str, limit: int, own_marks: str = "") -> str:
    """An order or tracking number, without what spreadsheets add to digits, unless it is in `own_marks`."""
    if len(cell) <= limit and _ORDINARY_NUMBER.fullmatch(cell):
        return cell
    value = plain(cell, limit)
    if wrapped := re.fullmatch(r"""="(.*)"|'(\d+)|(\d+)\.0""", value):
        value = wrapped[1] or wrapped[2] or wrapped[3] or ""
    if (grouped := _GROUPED.fullmatch(value)) and grouped[1] not in own_marks:
        value = value.replace(grouped[1], "")
    if re.fullmatch(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+", value):
        raise ValueError("was rounded by a spreadsheet. Format the column as text and export it again.")
    if value and not 0 < len(order_key(value)) <= limit:
        raise ValueError(f"needs between 1 and {limit} letters or digits.")
    return value


def tracking_numbers(cell: str) -> list[str]:
    if len(cell) <= 100 and _ORDINARY_NUMBER.fullmatch(cell):
        return [cell]
    # The comma in 3,57963E+11 parts nothing.
    parts = re.split(r"[;|\n]|,(?!\d+[eE]\+)", cell)
    if _GROUPED.fullmatch(cell.strip()):
        parts = [cell]
    return [number for part in parts if (number := identifier(part, 100))]


def email(cell: str) -> str:
    address = text(cell, 254).lower().removeprefix("mailto:")
    if named := re.fullmatch(r"[^<>@]*<([^<>]+)>", address):
        address = named[1]
    try:
        if address:
            validate_email(address)
    except ValidationError:
        raise ValueError("is not one email address. Correct or clear the cell.") from None
    return sys.intern(address)  # One copy, however many orders the customer has.


def status(cell: str, own_words: Mapping[str, str]) -> tuple[str, str] | None:
    """Our status, and the shop's word for it."""
    if not (word := plain(cell, 100)):
        return None
    key = keyword(word.lower().removeprefix("wc-"))
    if found := own_words.get(keyword(word)) or _STATUSES.get(key):
        return found, word.lower()[:100]
    raise ValueError(UNKNOWN_STATUS)


@lru_cache(maxsize=256)
def currency_code(sign: str) -> str:
    """The ISO code that a sign or code stands for, or blank if it is not just one currency's."""
    sign = sign.upper().rstrip(".")
    return CURRENCY_SIGNS.get(sign) or (sign if sign in list_currencies() else "")


def currency(cell: str) -> str:
    value = plain(cell)
    if value and not currency_code(value):
        raise ValueError("does not name one currency. Use a code such as USD or EUR.")
    return currency_code(value)
