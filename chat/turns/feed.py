"""A turn's numbered events, which any number of watchers read from an offset."""

import time
from collections.abc import Callable
from uuid import UUID

from chat.events import Delta, Done, Error, Event, Reset

# Events rebuilt from the database are numbered beyond any live one, so a resume never mistakes them.
REBUILT = 1_000_000
REBUILT_END = 2_000_000


class Feed:
    def __init__(self, turn_id: int, conversation_id: UUID, wake: Callable[[UUID], None]) -> None:
        self.turn_id = turn_id
        self.conversation_id = conversation_id
        self.entries: list[tuple[int, Event]] = []
        self.text = ""
        self.ended_at: float | None = None
        # The turn runs, or ran, in this process.
        self.is_source = False
        # When it was last found to wait for a database that takes no writes.
        self.stalled_at = 0.0
        # Given the new entry's offset, once another process follows the turn.
        self.on_append: Callable[[int], None] | None = None
        self._wake = wake

    @property
    def is_awaited(self) -> bool:
        """Its turn is queued, runs elsewhere, or is over without our knowing."""
        return self.ended_at is None and not self.is_source

    @property
    def next_number(self) -> int:
        return len(self.entries) + 1

    def append(self, event: Event, number: int | None = None) -> None:
        if self.ended_at is not None:
            return
        self.entries.append((number or self.next_number, event))
        match event:
            case Delta():
                self.text += event.text
            case Reset():
                self.text = event.text
            case Done() | Error():
                self.ended_at = time.monotonic()
        self._wake(self.conversation_id)
        if self.on_append and not number:
            self.on_append(len(self.entries) - 1)

    def stall(self) -> None:
        """Those who follow it now are sent away. The feed stays open, because the outage may end."""
        self.stalled_at = time.monotonic()
        self._wake(self.conversation_id)

    def settle(self, tools: list[Event], text: str, ending: Done | Error) -> None:
        """End with what the database holds, for a turn whose live events are not, or not all, here."""
        events = [] if self.entries else list(tools)
        if text != self.text:
            events.append(Delta(text[len(self.text) :]) if text.startswith(self.text) else Reset(text))
        for number, event in enumerate(events, REBUILT):
            self.append(event, number)
        self.append(ending, REBUILT_END)

    def can_resume_after(self, number: int) -> bool:
        return number == 0 or (number <= len(self.entries) and self.entries[number - 1][0] == number)
