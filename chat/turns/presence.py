"""Stops replies that nobody will read, and only those."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from chat import relay
from chat.access import Customer
from chat.background import run_db, spawn
from chat.conf import conf
from chat.models import Turn
from chat.refusals import DATABASE_OUTAGE, Refusal
from chat.turns import hub, queue
from chat.turns.hub import Watcher

# Long enough for a reloading page to be noticed, short enough to close the call within a second.
SETTLING_SECONDS = 0.2
OUTAGE_PAUSE_SECONDS = 1.0


class Manner(Enum):
    REQUEST_CLOSED = auto()
    TAB_CLOSED = auto()
    # The network, the Back button or anything else after which somebody may return.
    VANISHED = auto()


@dataclass(frozen=True)
class Departure:
    customer_id: object
    conversation_id: UUID
    manner: Manner
    page_id: str = ""
    # For a closed request, the turn that it was waiting for.
    turn_id: int | None = None
    at: datetime = field(default_factory=timezone.now, compare=False)


# By customer.
countdowns: dict[str, dict[Departure, asyncio.TimerHandle]] = {}


def check_room(customer: Customer) -> None:
    if len(hub.by_customer.get(str(customer.pk), ())) >= conf().max_connections:
        message = _("You have too many chats open. Close another tab and try again.")
        raise Refusal(429, "too_many_connections", message, retry_after=5)


@contextmanager
def watching(watcher: Watcher, on_leaving: Callable[[], None]) -> Iterator[None]:
    """Count the watcher as an audience. Only its entry point knows what its leaving means."""
    check_room(watcher.sign_in.customer)
    hub.add(watcher)
    for pending in list(countdowns.get(watcher.customer_key, ())):
        if pending.manner is Manner.VANISHED and pending.conversation_id == watcher.conversation_id:
            _end_countdown(pending)
    try:
        yield
    finally:
        hub.remove(watcher)
        on_leaving()


def note_departure(departure: Departure) -> None:
    _end_countdown(departure)
    seconds = conf().grace_seconds if departure.manner is Manner.VANISHED else SETTLING_SECONDS
    timer = asyncio.get_running_loop().call_later(seconds, _time_is_up, departure)
    countdowns.setdefault(str(departure.customer_id), {})[departure] = timer


def _end_countdown(departure: Departure) -> None:
    pending = countdowns.get(str(departure.customer_id), {})
    if timer := pending.pop(departure, None):
        timer.cancel()
    if not pending:
        countdowns.pop(str(departure.customer_id), None)


def _time_is_up(departure: Departure) -> None:
    _end_countdown(departure)
    spawn(_stop_unread(departure))


async def _stop_unread(departure: Departure) -> None:
    try:
        await _stop_if_unread(departure)
    except DATABASE_OUTAGE:
        # The reply outlasts the outage, and so must the departure. A page cannot come back before the
        # database does, so its grace starts anew then.
        await _outlast_outage()
        note_departure(departure)


async def _outlast_outage() -> None:
    while True:
        await asyncio.sleep(OUTAGE_PAUSE_SECONDS)
        with suppress(*DATABASE_OUTAGE):
            await run_db(Turn.objects.unfinished().exists)
            return


async def _stop_if_unread(departure: Departure) -> None:
    # The row first: a loading page clears its mark there only after it has joined the audience.
    at_risk = await run_db(_turns_at_risk, departure)
    if not at_risk:
        return
    roll_call: dict[str, Any] = {
        "customer": str(departure.customer_id),
        # A closed tab's socket may outlast its goodbye.
        "closed_page": departure.page_id if departure.manner is Manner.TAB_CLOSED else None,
        "vanished": departure.manner is Manner.VANISHED,
    }
    elsewhere = await relay.ask("audience", **roll_call)
    if elsewhere is None:
        # Somebody may be reading on a process that cannot be heard.
        await asyncio.sleep(relay.BEAT_SECONDS)
        spawn(_stop_unread(departure))
        return
    audience = [seat for seats in [_audience(**roll_call), *elsewhere] for seat in seats]
    if departure.page_id and any(page_id for _, page_id, _ in audience):
        return
    for conversation_id, turn_ids in at_risk.items():
        followed = {turn_id for watched, _, turn_id in audience if watched == str(conversation_id)}
        # A page follows every turn.
        if None not in followed and (unread := [pk for pk in turn_ids if pk not in followed]):
            await run_db(queue.request_stop, conversation_id, only=unread)


@relay.answers("audience")
def _audience(customer: str, closed_page: str | None, vanished: bool) -> list[tuple[str, str, int | None]]:
    """The conversation, page and turn of each of the customer's watchers in this process."""
    present: list[Watcher | Departure] = [
        watcher for watcher in hub.by_customer.get(customer, ()) if watcher.page_id != closed_page
    ]
    if vanished:
        # Whoever vanished later is still owed their own grace.
        present += [one for one in countdowns.get(customer, ()) if one.manner is Manner.VANISHED]
    return [(str(one.conversation_id), one.page_id, one.turn_id) for one in present]


def _turns_at_risk(departure: Departure) -> dict[UUID, list[int]]:
    watched = Q(conversation_id=departure.conversation_id)
    if departure.page_id:
        # The tab may have moved here from another conversation, whose reply went on for its sake.
        watched |= Q(customer_key=str(departure.customer_id), origin=Turn.Origin.PAGE)
    turns = Turn.objects.unfinished().filter(watched)
    if departure.turn_id:
        turns = turns.filter(pk=departure.turn_id)
    if departure.page_id:
        turns = turns.filter(page_requested=False)
    if departure.manner is Manner.VANISHED:
        turns = turns.filter(tab_hidden=False, created_at__lte=departure.at)
    if departure.manner is not Manner.VANISHED or departure.page_id:
        turns = turns.exclude(origin=Turn.Origin.BACKGROUND)
    at_risk: dict[UUID, list[int]] = {}
    for conversation_id, turn_id in turns.values_list("conversation_id", "pk"):
        at_risk.setdefault(conversation_id, []).append(turn_id)
    return at_risk


def mark_turns(customer: Customer, **marks: bool) -> None:
    """Record on the customer's unfinished turns that a page is loading or a tab is hidden, or no longer."""
    differing = Turn.objects.unfinished().filter(customer_key=str(customer.pk)).exclude(**marks)
    # Read first, because even an update of nothing would wait for SQLite's write lock.
    if turn_ids := list(differing.values_list("pk", flat=True)):
        # On a full disk the page must still open, and no reply can be stopped for lack of a mark.
        with suppress(*DATABASE_OUTAGE):
            Turn.objects.filter(pk__in=turn_ids).update(**marks)
