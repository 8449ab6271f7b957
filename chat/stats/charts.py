"""Turns numbers into the lengths and words that the chart templates draw."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import dropwhile

Wording = Callable[[float], str]


def whole(value: float) -> str:
    return f"{value:,.0f}"


def dollars(value: float) -> str:
    return f"US${value:,.2f}"


def seconds(milliseconds: float) -> str:
    return f"{milliseconds / 1000:.{2 if milliseconds < 1000 else 1}f} s"


def span(milliseconds: float) -> str:
    """A wait, in its two largest units."""
    minutes, secs = divmod(round(milliseconds / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = list(
        dropwhile(lambda part: not part[0], [(days, "d"), (hours, "h"), (minutes, "min"), (secs, "s")])
    )
    return " ".join(f"{amount} {unit}" for amount, unit in parts[:2] if amount) or "0 s"


def percent(share: float) -> str:
    return f"{share:.1%}"


def _length(share: float) -> str:
    return f"{share:.2%}"


@dataclass(frozen=True)
class Chart:
    template: str
    marks: list[dict[str, str]]
    top: str = ""
    middle: str = ""
    line: dict[str, str] | None = None


def bars(values: Mapping[str, float], wording: Wording = whole) -> Chart:
    """One labelled bar for each value."""
    longest = max(values.values(), default=0) or 1
    marks = [
        {"label": label, "text": wording(value), "length": _length(value / longest)}
        for label, value in values.items()
    ]
    return Chart("admin/dashboard/bars.html", marks)


def shares(counts: Mapping[str, int]) -> Chart:
    total = sum(counts.values())
    largest_first = {label: n for label, n in sorted(counts.items(), key=lambda one: -one[1]) if n}
    return bars(largest_first, lambda count: f"{whole(count)} ({percent(count / total)})")


def columns(
    values: Mapping[date, float | None], wording: Wording = whole, line: tuple[str, float] | None = None
) -> Chart:
    """One column for each day, on a scale from zero. None is a day without data, and `line` a named level."""
    highest = max([value or 0 for value in values.values()] + [line[1] if line else 0])
    top, step = _round_up(max(highest, 2) if wording is whole else highest), 1 / len(values)
    width = min(step * 0.76, 0.12)
    marks = [
        {
            "label": f"{day.day} {day:%b}",
            "text": "no data" if value is None else wording(value),
            "x": _length((index + 0.5) * step - width / 2),
            "y": _length(1 - (value or 0) / top),
            "width": _length(width),
            "height": _length((value or 0) / top),
        }
        for index, (day, value) in enumerate(values.items())
    ]
    level = {"label": f"{line[0]}: {wording(line[1])}", "y": _length(1 - line[1] / top)} if line else None
    return Chart("admin/dashboard/columns.html", marks, wording(top), wording(top / 2), level)


def _round_up(value: float) -> float:
    """To a number whose half is round too."""
    if value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(factor * unit for factor in (1, 2, 4, 6, 8, 10) if factor * unit >= value)
