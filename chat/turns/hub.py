"""Who is watching what in this process. Everything here runs on the event loop."""

import asyncio
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from chat import bus
from chat.sessions import SignIn
from chat.turns.feed import Feed

Key = TypeVar("Key")

UNNAMED_PAGE = "unnamed"


@dataclass(eq=False, slots=True)
class Watcher:
    """One socket or stream. It reads at its own pace, so it holds back neither the turn nor anyone else."""

    sign_in: SignIn
    conversation_id: UUID
    # Names the browser tab; empty for an API client.
    page_id: str = ""
    # The one turn that an API client follows, once that is known.
    turn_id: int | None = None
    # Staff look on. They are no audience and take none of a customer's connections.
    is_staff: bool = False
    transcript_changed: bool = True
    is_reading_a_reply: bool = False
    signed_out: bool = False
    # Its page has connected again, and so has given this connection up.
    replaced: bool = False
    # It has to send something, so that the other end knows that the connection works.
    beat_due: bool = False
    # What an asyncio.Event does, for one waiter and more cheaply.
    _woken: bool = False
    _sleep: asyncio.Future[None] | None = None

    @property
    def customer_key(self) -> str:
        """As text, in which any kind of primary key can be sent to another process."""
        return str(self.sign_in.customer.pk)

    def wake(self) -> None:
        self._woken = True
        if self._sleep and not self._sleep.done():
            self._sleep.set_result(None)

    def ask_for_beat(self) -> None:
        self.beat_due = True
        self.wake()

    async def wait(self) -> None:
        if not self._woken:
            self._sleep = asyncio.Future()
            await self._sleep
        self._woken = False


# The shop's notice, as last read.
notice = ""
feeds: dict[int, Feed] = {}
by_conversation: dict[UUID, set[Watcher]] = {}
by_customer: dict[str, set[Watcher]] = {}
by_staff: dict[str, set[Watcher]] = {}


def add(watcher: Watcher) -> None:
    by_conversation.setdefault(watcher.conversation_id, set()).add(watcher)
    _by_user(watcher).setdefault(watcher.customer_key, set()).add(watcher)


def remove(watcher: Watcher) -> None:
    _discard(by_conversation, watcher.conversation_id, watcher)
    _discard(_by_user(watcher), watcher.customer_key, watcher)


def _by_user(watcher: Watcher) -> dict[str, set[Watcher]]:
    return by_staff if watcher.is_staff else by_customer


def _discard(groups: dict[Key, set[Watcher]], key: Key, watcher: Watcher) -> None:
    if group := groups.get(key):
        group.discard(watcher)
        if not group:
            del groups[key]


def replace_earlier(watcher: Watcher) -> None:
    """End the page's last connection. If it died without a close, it would fill the user's limit."""
    for earlier in list(_by_user(watcher).get(watcher.customer_key, ())):
        if earlier.page_id == watcher.page_id != UNNAMED_PAGE:
            earlier.replaced = True
            earlier.wake()
            remove(earlier)


def feed(turn_id: int, conversation_id: UUID) -> Feed:
    """The turn's feed. It may be empty still: a watcher can be here before the turn starts."""
    if turn_id not in feeds:
        feeds[turn_id] = Feed(turn_id, conversation_id, wake)
    return feeds[turn_id]


def wake(conversation_id: UUID) -> None:
    for watcher in by_conversation.get(conversation_id, ()):
        watcher.wake()


def acknowledge(sign_in: SignIn) -> None:
    """A page that posts expects a beat on its stream, which may be in another process."""
    bus.publish("posted", user=str(sign_in.customer.pk))


@bus.on("posted")
def _beat_for(user: str) -> None:
    for watcher in (*by_customer.get(user, ()), *by_staff.get(user, ())):
        if watcher.page_id:
            watcher.ask_for_beat()


def announce_change(conversation_id: UUID) -> None:
    """Say, after the commit, that the stored conversation changed."""
    bus.publish("changed", conversation=str(conversation_id))


@bus.on("changed")
def note_change(conversation: str) -> None:
    for watcher in by_conversation.get(UUID(conversation), ()):
        watcher.transcript_changed = True
        watcher.wake()
