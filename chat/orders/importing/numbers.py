"""Amounts and quantities as people write them."""

import re
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache

from chat.orders.importing import cells

DECIMAL_MARKS = {"point": ".", "comma": ","}
MAX_AMOUNT = 10**12 - 1
MAX_QUANTITY = 1_000_000_000

_SIGNED = re.compile(r"([-+]?)([^\d.,-]*(?:\. )?)(-?)([\d.,](?:.*\d)?)(\D*)")
_SHARED_SIGN = re.compile(r"[A-Z]{0,2}\$|[¥₩]|KR\.?")


def _spelling(mark: str, group: str) -> re.Pattern[str]:
    # The second form of grouping is India's: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"({grouped}|\d*)(?:[{mark}](\d+))?([eE][-+]?\d\d?)?")


_SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}


@lru_cache(maxsize=4096)
def split_sign(cell: str) -> tuple[str, str]:
    """The number, and the currency sign or code beside it."""
    value = cells.plain(cell, 50).replace("−", "-")
    if not value:
        return "", ""
    if match := _SIGNED.fullmatch(value):
        sign = (match[2] + match[5]).strip().upper()
        if not sign or cells.currency_code(sign) or _SHARED_SIGN.fullmatch(sign):
            return (match[1] + match[3]).removeprefix("+") + match[4], sign
    raise ValueError("is not a number.")


def readings(cell: str) -> dict[str, Decimal]:
    """The value under each decimal mark that fits the cell."""
    number, _ = split_sign(cell)
    found = {}
    for name, spelling in _SPELLINGS.items():
        if number and (match := spelling.fullmatch(number.removeprefix("-"))):
            whole = re.sub(r"\D", "", match[1])
            value = Decimal(f"{whole or 0}.{match[2] or ''}{match[3] or ''}")
            found[name] = -value if number.startswith("-") else value
    if number and not found:
        raise ValueError("is not a number.")
    return found


@lru_cache(maxsize=8192)  # A shop has few prices, and each Decimal takes 104 bytes.
def amount(value: Decimal | None) -> Decimal | None:
    if value is None:
        return None
    if abs(value) > MAX_AMOUNT:
        raise ValueError("is too large for an amount.")
    return value.quantize(Decimal("0.001"), ROUND_HALF_UP)


def spelled(value: Decimal) -> str:
    """With a third decimal only where it counts: 158.000 would look like thousands."""
    return f"{value:.3f}".removesuffix("0")


def quantity(value: Decimal | None) -> int | None:
    if value is None:
        return None
    if not 0 <= value <= MAX_QUANTITY or value != int(value):
        raise ValueError(f"is not a whole number from 0 to {MAX_QUANTITY:,}.")
    return int(value)
