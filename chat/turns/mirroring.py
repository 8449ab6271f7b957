"""Copies a feed from the process that runs its turn to those where somebody watches it."""

from dataclasses import asdict
from functools import partial
from typing import Any, get_args
from uuid import UUID

from chat import bus, relay
from chat.events import Event
from chat.turns import hub
from chat.turns.feed import Feed

_EVENT_TYPES = {event_type.kind: event_type for event_type in get_args(Event)}


def _wish(feed: Feed) -> dict[str, int]:
    return {"turn": feed.turn_id, "offset": len(feed.entries)}


def request(feed: Feed) -> None:
    """Harmless to repeat, which is how a lost message or a turn that starts later is dealt with."""
    if bus.forward and feed.is_awaited:
        bus.forward("want", _wish(feed))


async def fetch(feed: Feed) -> None:
    """Like `request`, and waits for what has been written so far."""
    if feed.is_awaited:
        await relay.ask("want", **_wish(feed))


@bus.on("want")
@relay.answers("want")
def _share(turn: int, offset: int) -> None:
    if (feed := hub.feeds.get(turn)) and feed.is_source:
        feed.on_append = partial(_send, feed)
        _send(feed, offset)


def _send(feed: Feed, offset: int) -> None:
    events = [(event.kind, asdict(event)) for _, event in feed.entries[offset:]]
    if bus.forward and events:
        bus.forward("events", {"turn": feed.turn_id, "offset": offset, "events": events})


@bus.on("events")
def _copy(turn: int, offset: int, events: list[tuple[str, dict[str, Any]]]) -> None:
    if not (feed := hub.feeds.get(turn)) or not feed.is_awaited:
        return
    if offset > len(feed.entries):
        request(feed)
        return
    for kind, fields in events[len(feed.entries) - offset :]:
        feed.append(_EVENT_TYPES[kind](**fields))


@bus.on("changed")
def _ask_again(conversation: str) -> None:
    """A turn that somebody here waits for may have been started elsewhere."""
    if bus.forward:
        for watcher in hub.by_conversation.get(UUID(conversation), ()):
            if feed := hub.feeds.get(watcher.turn_id or 0):
                request(feed)
