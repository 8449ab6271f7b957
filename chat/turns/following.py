"""Reads one turn's events for an API client."""

import re
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from uuid import UUID

from chat import access
from chat.access import Customer
from chat.events import Error, Event, Reset
from chat.models import Turn
from chat.refusals import DATABASE_OUTAGE
from chat.turns import hub, mirroring, runner
from chat.turns.feed import REBUILT, REBUILT_END
from chat.turns.hub import Watcher


@dataclass(frozen=True)
class Position:
    turn_id: int
    # The number of the last event that the client has.
    after: int = 0


def find_position(
    customer: Customer, conversation_id: UUID, last_event_id: str, turn_id: str
) -> Position | None:
    """Where a client should go on from, or None when it has everything."""
    turns = Turn.objects.filter(conversation_id=access.conversation(customer, conversation_id).pk).order_by(
        "pk"
    )
    if seen := re.fullmatch(r"(\d{1,18}):(\d{1,9})", last_event_id or f"{turn_id}:0", flags=re.ASCII):
        after = int(seen[2])
        for turn in turns.filter(pk=int(seen[1])):
            if turn.state != Turn.State.FINISHED or after not in (
                turn.last_event or REBUILT_END,
                REBUILT_END,
            ):
                return Position(turn.pk, after)
            following = turns.filter(pk__gt=turn.pk).first()
            return Position(following.pk) if following and not turn_id else None
    # The reply in progress, else the last one; a dropped turn has no reply.
    latest = turns.unfinished().first() or turns.exclude(lease_holder="").last()
    return Position(latest.pk) if latest else None


class Follower:
    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self.turn_id = 0
        self.saw_the_end = False
        self._after = 0

    def begin_at(self, position: Position) -> None:
        self.turn_id = self.watcher.turn_id = position.turn_id
        self._after = position.after

    async def batches(self) -> AsyncIterator[list[tuple[int, Event]]]:
        """Whatever is new each time the watcher wakes, which may be nothing, up to the reply's end."""
        feed, began_at = hub.feed(self.turn_id, self.watcher.conversation_id), time.monotonic()
        await mirroring.fetch(feed)
        if feed.is_awaited:
            # The stream has begun, so an outage must end it with an event.
            try:
                await runner.settle([feed.turn_id])
            except DATABASE_OUTAGE:
                feed.stall()

        offset = self._after
        if not feed.can_resume_after(offset):
            offset = len(feed.entries) - (feed.ended_at is not None)
            yield [(REBUILT, Reset(feed.text))]
        while not self.watcher.signed_out:
            batch = feed.entries[offset:]
            offset += len(batch)
            self.saw_the_end = feed.ended_at is not None
            if feed.stalled_at >= began_at and not self.saw_the_end:
                batch.append((REBUILT, Error("unavailable", retryable=True)))
                # Whoever we send away has not left, so their reply must not be stopped.
                self.saw_the_end = True
            yield batch
            if self.saw_the_end:
                return
            await self.watcher.wait()
        yield [(REBUILT, Error("signed_out", retryable=False))]
