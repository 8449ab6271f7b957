"""Dates and money as the page's language writes them."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache

from babel import Locale, UnknownLocaleError, dates, numbers
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import get_language, to_locale


@lru_cache
def _parse_locale(name: str) -> Locale:
    """A project may offer languages and regions that Babel does not know."""
    for candidate in (name, name.partition("_")[0]):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(candidate)
    return Locale("en")


def _locale() -> Locale:
    return _parse_locale(to_locale(get_language() or "en"))


def money(amount: Decimal, currency: str) -> str:
    if currency:
        return numbers.format_currency(amount, currency.upper(), locale=_locale())
    return numbers.format_decimal(amount, "#,##0.00#", locale=_locale())


def number(value: int) -> str:
    return numbers.format_decimal(value, locale=_locale())


def day(value: date) -> str:
    return dates.format_date(value, locale=_locale())


def moment(value: datetime, style: str) -> SafeString:
    """Shows the shop's date until times.js rewrites it, in that style, for the browser's time zone."""
    return format_html(
        '<time datetime="{}" data-style="{}">{}</time>',
        value.isoformat(timespec="seconds"),
        style,
        day(timezone.localdate(value)),
    )
