"""Keeps an open transcript up to date, as htmx partials over an event stream."""

from collections.abc import AsyncIterator
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase

from chat.admin import readings, streams
from chat.admin.transcript.entries import Entry, load_entries
from chat.admin.transcript.page import MESSAGES_PER_PAGE, may_read
from chat.background import run_db
from chat.events import Delta
from chat.models import Conversation
from chat.orders.gateway import run_with_orders
from chat.refusals import Refusal, not_found
from chat.rendering.partials import partial
from chat.sessions import SignIn
from chat.turns import hub, mirroring
from chat.turns.feed import Feed
from chat.turns.hub import Watcher
from chat.views.frames import LiveReply, as_id
from chat.views.guard import signed_in
from chat.views.streams import page_stream


@signed_in("GET")
async def frames(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    conversation = await run_db(_admit, sign_in, conversation_id)
    watcher = streams.watch(request, sign_in, conversation_id)
    first, last = (as_id(request.GET.get(name, "")) for name in ("first", "last"))
    return page_stream(watcher, LiveTranscript(watcher, conversation, first, last).frames())


def _admit(sign_in: SignIn, conversation_id: UUID) -> Conversation:
    if not may_read(sign_in.customer):
        raise Refusal(403, "forbidden", "You may not read conversations.")
    for conversation in Conversation.objects.filter(pk=conversation_id).select_related("customer"):
        readings.record_watching(sign_in.customer, conversation_id)
        return conversation
    raise not_found()


class LiveTranscript:
    def __init__(self, watcher: Watcher, conversation: Conversation, first: int, last: int) -> None:
        self._watcher = watcher
        self._conversation = conversation
        # The page was loaded with the messages between these ids, in a state that may be out of date.
        self._first, self._last = first, last
        self._sent: dict[int, Entry] = {}
        self._reply: LiveReply | None = None
        self._feed: Feed | None = None
        self._events_seen = 0

    async def frames(self) -> AsyncIterator[str]:
        """Ends when the reader is signed out or loses the permission."""
        watcher = self._watcher
        async for _ in streams.wakings(watcher, may_read):
            took_a_step = self._took_a_step()
            if watcher.transcript_changed or took_a_step:
                start = (
                    self._reply.message_id if self._reply and not watcher.transcript_changed else self._first
                )
                watcher.transcript_changed = False
                # A frame of its own: htmx finds all of a frame's targets before it swaps any.
                yield "".join(map(self._show, await run_with_orders(self._load, start)))
            yield await self._reply.frame() if self._reply else ""

    def _took_a_step(self) -> bool:
        """Whether the running reply did anything but write, such as call a tool."""
        events = self._feed.entries[self._events_seen :] if self._feed else []
        self._events_seen += len(events)
        return any(not isinstance(event, Delta) for _, event in events)

    def _load(self, start: int) -> list[Entry]:
        # However long the page stays open, a change costs at most two pages of messages.
        newest = self._conversation.messages.filter(pk__gte=start).order_by("-pk")[: 2 * MESSAGES_PER_PAGE]
        found = self._conversation.messages.filter(pk__in=list(newest.values_list("pk", flat=True)))
        return load_entries(self._conversation, found)

    def _show(self, entry: Entry) -> str:
        bubble, before = entry.bubble, self._sent.get(entry.bubble.id)
        self._sent[bubble.id] = entry
        if self._reply and self._reply.message_id == bubble.id and not bubble.live_turn:
            self._reply = self._feed = None
        if before and (bubble.live_turn or bubble == before.bubble):
            changed = entry.behind != before.behind
            return partial(f"e{bubble.id}-behind", "innerMorph", entry.behind) if changed else ""
        if bubble.live_turn:
            self._feed, self._events_seen = hub.feed(bubble.live_turn, self._conversation.pk), 0
            mirroring.request(self._feed)
            self._reply = LiveReply(self._conversation.customer, bubble.id, self._feed)
            # To catch up on what it did while this entry was being loaded.
            self._watcher.wake()
        if before or bubble.id <= self._last:
            return partial(f"e{bubble.id}", "outerMorph", entry.html)
        return partial("entries", "upsert", entry.html)
