"""When the shop's staff answer."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from django.utils import timezone

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
HALF_DAY, DAY = timedelta(hours=12), timedelta(days=1)
# An earlier hour without am or pm is more often an afternoon than a night.
FIRST_MORNING_HOUR = 7

# Other ways to write the same thing, replaced in this order.
_SYNONYMS = {
    r"[–—−]|\b(to|till?|until|through|thru)\b": "-",
    r"\b24/7\b": "daily all day",
    r"\b(24 ?(hours|hrs)|all day)\b": "0:00-24:00",
    r"\b(daily|every ?day)\b": "mon-sun",
    r"\bweekdays\b": "mon-fri",
    r"\bweekends?\b": "sat-sun",
    r"\b(12 ?)?(noon|midday)\b": "12pm",
    r"\b(12 ?)?midnight\b": "12am",
    r"\b(and|open|from|on)\b": "",
}
_CLOCK = r"(\d{1,2})(?:[:.h]?([0-5]\d)|h)?(?: ?([ap])(?:\.? ?m)?\b)?\.?"
_PIECE = re.compile(
    rf"(?P<hours>{_CLOCK} ?- ?{_CLOCK})(?![\d-])|(?P<closed>closed\b)|(?P<days>[a-z]+(?:\.? ?- ?[a-z]+)?)"
    r"|(?P<end>[;\n])|[ ,.:&/]|(?P<unknown>[^,;\n]+)"
)
_EXAMPLE = 'Write it like "Mon-Fri 9:00-17:00, Sat 10am-2pm, Sun closed".'


class Shift(NamedTuple):
    weekday: int
    # Since that day's midnight; a night shift ends after 24 hours.
    start: timedelta
    end: timedelta


class _Clock(NamedTuple):
    written: timedelta
    # "a", "p" or nothing.
    half: str
    has_leading_zero: bool

    @property
    def hour(self) -> int:
        return self.written // timedelta(hours=1)

    @property
    def is_open_to_doubt(self) -> bool:
        return not self.half and 1 <= self.hour <= 12

    @property
    def since_midnight(self) -> timedelta:
        return self.written % HALF_DAY + HALF_DAY * (self.half == "p") if self.half else self.written


def _unclear(text: str, cause: str) -> ValueError:
    return ValueError(f'"{text.strip()}" {cause}. {_EXAMPLE}')


def parse(text: Any) -> tuple[Shift, ...]:
    shifts: list[Shift] = []
    closed: set[int] = set()
    # The rule before its exceptions, in whichever order they were written.
    entries = sorted(_entries(str(text)), key=lambda entry: -len(_weekdays(entry[0])))
    for names, hours in entries:
        if not hours:
            closed |= _weekdays(names)
    for names, hours in entries:
        if hours and _weekdays(names) <= closed:
            raise _unclear(", ".join(names), "is both open and closed")
        for start, end in _spans(hours):
            for day in sorted(_weekdays(names) - closed):
                # "Mon-Fri 9-17, Wed 9-13" may mean to shorten Wednesday.
                if any(old.weekday == day and _is_cut(old, start, end) for old in shifts):
                    raise _unclear(DAYS[day].title(), "has hours that overlap. Give that day on its own")
                shifts.append(Shift(day, start, end))
    if len(closed) == len(DAYS):
        raise _unclear(str(text), "leaves no day open")
    if closed and not shifts:
        # Without hours staff are always in, so closed days are the only exception.
        return tuple(Shift(day, timedelta(), DAY) for day in range(7) if day not in closed)
    return tuple(sorted(shifts))


def _is_cut(old: Shift, start: timedelta, end: timedelta) -> bool:
    return old.start < start < old.end or old.start < end < old.end


def _entries(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each list of days with the hours before or after it. Closed days have none."""
    text = re.sub(r"[^\S\n]+", " ", text.lower())
    for pattern, plain in _SYNONYMS.items():
        text = re.sub(pattern, plain, text)
    pieces = [piece for piece in _PIECE.finditer(re.sub(" +", " ", text)) if piece.lastgroup]
    runs: list[tuple[str | None, list[str]]] = []
    for kind, run in groupby(pieces, lambda piece: piece.lastgroup):
        texts = [piece[0] for piece in run]
        if kind == "unknown":
            raise _unclear(texts[0], "cannot be read")
        if kind == "days":
            _weekdays(texts)
        # A semicolon or a new line ends a list of days, but not one of hours.
        if kind == "hours" and runs and runs[-1][0] == "hours":
            runs[-1][1].extend(texts)
        elif kind != "end":
            runs.append((kind, texts))
    for at in range(0, len(runs), 2):
        entry, first = dict(runs[at : at + 2]), ", ".join(runs[at][1])
        if "days" not in entry:
            raise _unclear(first, "has no days of its own")
        if len(entry) == 1:
            raise _unclear(first, "has no hours of its own")
        yield entry["days"], entry.get("hours", [])


def _weekdays(names: list[str]) -> set[int]:
    days: set[int] = set()
    for name in names:
        ends = [_weekday(word) for word in re.findall("[a-z]+", name)]
        days |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return days


def _weekday(name: str) -> int:
    found = [number for number, day in enumerate(DAYS) if day.startswith(name.removesuffix("s") or name)]
    if len(found) != 1:
        raise _unclear(name, "could be two days" if found else "is not a day")
    return found[0]


def _spans(hours: list[str]) -> Iterator[tuple[timedelta, timedelta]]:
    latest = timedelta()
    for text in hours:
        first, last = (_clock(text, *parts) for parts in re.findall(_CLOCK, text))
        start, end = _settled(text, first, last)
        # As in "09:00-12:30, 01:30-05:00".
        if start < latest and first.is_open_to_doubt and not last.half:
            raise _unclear(text, "starts before the hours in front of it end. Add am and pm")
        latest = end if end > start else end + DAY
        yield start, latest


def _clock(text: str, hour: str, minute: str, half: str) -> _Clock:
    if int(hour) > (12 if half else 24):
        raise _unclear(text, "has an hour that no clock shows")
    return _Clock(timedelta(hours=int(hour), minutes=int(minute or 0)), half, hour.startswith("0"))


def _settled(text: str, first: _Clock, last: _Clock) -> tuple[timedelta, timedelta]:
    """The start and the end, if they can mean only one thing."""
    start, end = first.since_midnight, last.since_midnight or DAY
    if last.half and first.is_open_to_doubt:
        starts = [one for one in _either_half(first) if one < end]
        # "1-5pm" does not begin in the night.
        spans = [(one, end) for one in (starts[-1:] if first.hour < FIRST_MORNING_HOUR else starts)]
    elif first.half and last.is_open_to_doubt:
        spans = [(start, one) for one in _either_half(last) if one > start]
    elif last.is_open_to_doubt:
        starts_in_the_night = first.is_open_to_doubt and first.hour < FIRST_MORNING_HOUR
        may_end_the_same_day = end <= start < end + HALF_DAY
        is_plain_night = last.has_leading_zero and first.hour > 12
        is_doubtful = (starts_in_the_night and not first.has_leading_zero) or (
            may_end_the_same_day and not is_plain_night
        )
        spans = [] if is_doubtful else [(start, end)]
    else:
        spans = [(start, end)]
    if len(spans) != 1:
        raise _unclear(text, "could be day or night. Add am and pm, or write 13:30-17:00 or 22:00-06:00")
    return spans[0]


def _either_half(clock: _Clock) -> list[timedelta]:
    return [clock.written] if clock.hour == 12 else [clock.written, clock.written + HALF_DAY]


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
