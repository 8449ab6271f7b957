"""Dates and money as the page's language writes them."""

from datetime import date, datetime
from decimal import Decimal

from babel import Locale, dates, numbers
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import get_language, to_locale


def _locale() -> Locale:
    return Locale.parse(to_locale(get_language() or "en"))


def money(amount: Decimal, currency: str) -> str:
    if currency:
        return numbers.format_currency(amount, currency.upper(), locale=_locale())
    return numbers.format_decimal(amount, "#,##0.00#", locale=_locale())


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
