"""Dates and times as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache

from babel.dates import get_month_names
from django.utils import timezone

from chat.orders.importing import cells

DATE_ORDERS = ("dmy", "mdy", "ymd")

_SPREADSHEET_EPOCH = datetime.combine(date(1899, 12, 30), time())
_ISO = re.compile(r"20\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?: ?[-+]\d\d:?\d\d|Z)?)?")
_TIME = re.compile(
    r"(?:t|,? (?:at )?)(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(z|utc|gmt)?([-+]\d\d(?::?\d\d)?)?$"
)
_FILLER = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b")


def readings(cell: str) -> dict[str, datetime]:
    """The moment under each order of day, month and year that fits the cell."""
    if _ISO.fullmatch(cell):  # what nearly every export writes, at a tenth of the cost
        with suppress(ValueError):
            return dict.fromkeys(DATE_ORDERS, datetime.fromisoformat(cell[:19] + cell[19:].lstrip()))
    value = cells.plain(cell, 60)
    if not value:
        return {}
    found: dict[str, datetime] = {}
    with suppress(ValueError):
        found = _readings(value.lower())
    if found := {order: moment for order, moment in found.items() if 1970 <= moment.year <= 2100}:
        return found
    raise ValueError("is not a date from 1970 to 2100. Write it like 2026-03-14 or 2026-03-14 09:30 +01:00.")


def aware(moment: datetime | None) -> datetime | None:
    """A time without a zone is in the shop's."""
    if moment is None or moment.tzinfo:
        return moment
    return moment.replace(tzinfo=timezone.get_default_timezone())


def _readings(value: str) -> dict[str, datetime]:
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", value):
        seconds = round(float(value.replace(",", ".")) * 86400)
        return dict.fromkeys(DATE_ORDERS, _SPREADSHEET_EPOCH + timedelta(seconds=seconds))
    clock = time()
    if match := _TIME.search(value):
        value, clock = value[: match.start()], _clock(match)
    if re.fullmatch(r"\d{4}-\d\d-\d\d|\d{8}", value):
        return dict.fromkeys(DATE_ORDERS, datetime.combine(date.fromisoformat(value), clock))
    parts = re.split(r"[-/., 年月日]+", _FILLER.sub("", value).strip(" ,.日"))
    found = {}
    for order in DATE_ORDERS:
        with suppress(ValueError):
            found[order] = datetime.combine(_day(dict(zip(order, parts, strict=True))), clock)
    if len(found) > 1 and not "".join(parts).isdigit():
        found.pop("ymd", None)  # Spreadsheets write 14-Mar-26 with the year last.
    # A month's name, or the year in front, says nothing about how the file writes 03/04/2026.
    if len(found) == 1 and (len(parts[0]) == 4 or not "".join(parts).isdigit()):
        return dict.fromkeys(DATE_ORDERS, *found.values())
    return found


def _day(parts: dict[str, str]) -> date:
    if len(parts["y"]) not in (2, 4) or len(parts["d"]) > 2:
        raise ValueError
    year = int(parts["y"]) + (2000 if len(parts["y"]) == 2 else 0)
    return date(year, _months().get(parts["m"]) or int(parts["m"][:3]), int(parts["d"]))


def _clock(match: re.Match[str]) -> time:
    hour, minute, seconds, half, utc, offset = match.groups("")
    hours = int(hour)
    if half and hours <= 12:
        hours = hours % 12 + (12 if half == "p" else 0)
    return time.fromisoformat(f"{hours:02}:{minute}{seconds}{offset or ('Z' if utc else '')}")


@cache
def _months() -> dict[str, int]:
    return {"sept": 9} | {
        name.lower().rstrip("."): month
        for locale in ("de", "es", "fr", "it", "nl", "pt", "en")
        for names in (get_month_names("wide", locale=locale), get_month_names("abbreviated", locale=locale))
        for month, name in names.items()
    }
