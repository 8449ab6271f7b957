"""Settles cells such as 03/04/2026 and 1.234, which mean different things in different countries."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Generic, TypeVar

T = TypeVar("T")


class Convention(Generic[T]):
    """Reads a cell by the operator's option, else by the only convention that fits the whole file."""

    def __init__(
        self,
        readings: Callable[[str], Mapping[str, T]],
        option: str,
        chosen: str | None,
        all_cells: Callable[[], Iterable[str]],
    ) -> None:
        self._readings, self._option, self._chosen, self._all_cells = readings, option, chosen, all_cells

    def read(self, cell: str) -> T | None:
        if not (readings := self._readings(cell)):
            return None
        if self._chosen:
            if self._chosen not in readings:
                raise ValueError(f"does not fit {self._option} {self._chosen}.")
            return readings[self._chosen]
        first, *others = readings.values()
        if others.count(first) == len(others):
            return first
        values = {value for name, value in readings.items() if name in self._fitting}
        if len(values) == 1:
            return values.pop()
        shown = {name: str(value).removesuffix(" 00:00:00") for name, value in readings.items()}
        choices = " or ".join(f"{self._option} {name} (for {value})" for name, value in shown.items())
        raise ValueError(f"is ambiguous, and the rest of the file does not settle it. Add {choices}.")

    @cached_property
    def _fitting(self) -> set[str]:
        """Costs a second pass, so only a file with an ambiguous cell pays for it."""
        seen = set()
        for cell in self._all_cells():
            with suppress(ValueError):  # reported when its own row is read
                if readings := self._readings(cell):
                    seen.add(frozenset(readings))
        return {name for names in seen for name in names if all(name in other for other in seen)}
