"""When the shop's staff answer."""

import re
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CLOCK = r"(\d{1,2})(?:[:.]([0-5]\d))?"
_SHIFT = re.compile(rf"(?:([a-z]{{2,}})(?: ?- ?([a-z]{{2,}}))?:? )?{_CLOCK} ?- ?{_CLOCK}")
_EXAMPLE = 'Write it like "Mon-Fri 9:00-17:00, Sat 10:00-14:00", on the 24-hour clock.'


class Shift(NamedTuple):
    weekday: int
    # Since that day's midnight; a night shift ends after 24 hours.
    start: timedelta
    end: timedelta


def parse(text: Any) -> tuple[Shift, ...]:
    """Hours without days are a further shift on the days before them."""
    shifts: list[Shift] = []
    days: list[int] = []
    for part in re.split(r"[,;\n]", re.sub("[–—]", "-", str(text).lower())):
        if not (part := " ".join(part.split())):
            continue
        found = _SHIFT.fullmatch(part)
        if found and found[1]:
            first, last = _weekday(found[1]), _weekday(found[2] or found[1])
            days = [(first + step) % 7 for step in range((last - first) % 7 + 1)]
        if not found or not days or max(int(found[3]), int(found[5])) > 24:
            raise ValueError(f'"{part}" cannot be read. {_EXAMPLE}')
        start, end = (timedelta(hours=int(found[at]), minutes=int(found[at + 1] or 0)) for at in (3, 5))
        if end <= start < timedelta(hours=13):
            # "9-5" means an afternoon far more often than a night.
            raise ValueError(f'"{part}" ends before it starts. {_EXAMPLE}')
        shifts += [Shift(day, start, end if end > start else end + timedelta(days=1)) for day in days]
    return tuple(shifts)


def _weekday(name: str) -> int:
    for number, day in enumerate(DAYS):
        if day.startswith(name):
            return number
    raise ValueError(f'"{name}" is not a day. {_EXAMPLE}')


def next_opening(shifts: tuple[Shift, ...]) -> datetime | None:
    """None while staff are in, which is always if no hours are set."""
    zone = timezone.get_default_timezone()
    now = timezone.localtime(timezone=zone)
    midnights = [datetime.combine(now.date() + timedelta(days=days), time(), zone) for days in range(-1, 8)]
    starts = [
        midnight + shift.start
        for midnight in midnights
        for shift in shifts
        if shift.weekday == midnight.weekday() and midnight + shift.end > now
    ]
    return min(starts) if starts and min(starts) > now else None
