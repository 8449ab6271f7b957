"""Keeps a page up to date as htmx partials. The socket and the event stream send the same frames."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from uuid import UUID

from django.http import QueryDict
from django.utils.html import escape
from django.utils.safestring import SafeString

from chat import rows
from chat.access import Customer
from chat.background import run_db
from chat.events import Delta, Reset, Status, ToolFinished
from chat.models import Controls, Message
from chat.orders.gateway import read_with_orders
from chat.rendering.bubbles import Bubble, render_bubbles
from chat.rendering.cards import render_cards
from chat.rendering.live import LiveMarkdown
from chat.rendering.partials import partial
from chat.rendering.surroundings import render_surroundings
from chat.sessions import SignIn
from chat.turns import hub, mirroring, presence
from chat.turns.feed import Feed
from chat.turns.hub import Watcher
from chat.turns.presence import Departure, Manner


def as_id(text: str) -> int:
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else 0


def page_id(params: QueryDict) -> str:
    return params.get("page", "")[:40] or hub.UNNAMED_PAGE


@contextmanager
def open_page(sign_in: SignIn, conversation_id: UUID, params: QueryDict) -> Iterator["Page"]:
    watcher = Watcher(sign_in, conversation_id, page_id(params))

    def left() -> None:
        presence.note_departure(
            Departure(sign_in.customer.pk, conversation_id, Manner.VANISHED, watcher.page_id)
        )

    hub.replace_earlier(watcher)
    with presence.watching(watcher, left):
        yield Page(watcher, as_id(params.get("after", "")))


class Page:
    def __init__(self, watcher: Watcher, after: int) -> None:
        self.watcher = watcher
        # The page has every message up to this id in its final form.
        self._cursor = after
        self._final_beyond_cursor: set[int] = set()
        self._live: LiveReply | None = None
        self._surroundings: dict[str, str] = {}

    async def frames(self) -> AsyncIterator[str]:
        """Ends when the customer is signed out. A frame is empty if the watcher woke to nothing new."""
        watcher = self.watcher
        await run_db(presence.mark_turns, watcher.sign_in.customer, page_requested=False)
        notice = hub.notice
        yield self._surround({"shop-notice": escape((await run_db(Controls.current)).current_notice)})
        while not watcher.signed_out:
            if notice != hub.notice:
                notice = hub.notice
                yield self._surround({"shop-notice": escape(notice)})
            if watcher.transcript_changed:
                watcher.transcript_changed = False
                # A frame of its own: htmx finds all of a frame's targets before it swaps any.
                bubbles, surroundings = await read_with_orders(self._load)
                yield self._show(bubbles) + self._surround(surroundings)
            yield await self._live.frame() if self._live else ""
            await watcher.wait()

    def _load(self) -> tuple[list[Bubble], dict[str, SafeString]]:
        customer, conversation_id = self.watcher.sign_in.customer, self.watcher.conversation_id
        # Ownership was checked when the page connected, and a conversation never changes hands.
        messages = rows.find(Message, without="content", conversation_id=conversation_id, id__gt=self._cursor)
        return render_bubbles(customer, messages), render_surroundings(customer, conversation_id)

    def _surround(self, parts: dict[str, SafeString]) -> str:
        changed = {dom_id: html for dom_id, html in parts.items() if self._surroundings.get(dom_id) != html}
        self._surroundings.update(changed)
        # A morph, because each new connection sends them all: the focus stays, and nothing is read out again.
        return "".join(partial(dom_id, "innerMorph swapEmpty:true", html) for dom_id, html in changed.items())

    def _show(self, bubbles: list[Bubble]) -> str:
        frame = []
        for bubble in bubbles:
            if self._live and bubble.id == self._live.message_id:
                if bubble.live_turn:
                    continue
                # A morph, so that a selection in the finished text holds.
                frame.append(partial(f"m{bubble.id}", "outerMorph", bubble.html))
                self._live = None
            elif bubble.id not in self._final_beyond_cursor:
                frame.append(partial("messages", "upsert", bubble.html))
            if bubble.live_turn:
                feed = hub.feed(bubble.live_turn, self.watcher.conversation_id)
                mirroring.request(feed)
                self._live = LiveReply(self.watcher.sign_in.customer, bubble.id, feed)
        final = {bubble.id for bubble in bubbles if not bubble.live_turn}
        self._cursor = self._live.message_id - 1 if self._live else max(final, default=self._cursor)
        self._final_beyond_cursor = final
        if self._live and not self.watcher.is_reading_a_reply:
            # The next beat comes sooner than the page was told.
            self.watcher.beat_due = True
        self.watcher.is_reading_a_reply = bool(self._live)
        return "".join(frame)


class LiveReply:
    """Turns a feed's new events into changes to the reply's bubble."""

    def __init__(self, customer: Customer, message_id: int, feed: Feed) -> None:
        self.message_id = message_id
        self._customer = customer
        self._feed = feed
        self._offset = 0
        self._markdown = LiveMarkdown(f"m{message_id}-text")
        self._status = ""
        self._order_numbers: list[str] = []

    async def frame(self) -> str:
        entries = self._feed.entries[self._offset :]
        if not entries:
            return ""
        # The bubble may hold saved text already, so the first frame replaces rather than appends.
        replace = self._offset == 0
        self._offset += len(entries)
        added, status, numbers = "", self._status, self._order_numbers
        for _, event in entries:
            match event:
                case Delta():
                    added, status = added + event.text, ""
                case Reset():
                    replace = True
                case Status():
                    status = event.label
                case ToolFinished():
                    numbers = list(dict.fromkeys(numbers + event.order_numbers))

        frame = self._markdown.reset(self._feed.text) if replace else self._markdown.append(added)
        if status != self._status:
            self._status = status
            frame += partial(f"m{self.message_id}-status", "innerHTML swapEmpty:true", escape(status))
        if numbers != self._order_numbers:
            self._order_numbers = numbers
            cards = await read_with_orders(render_cards, self._customer, numbers)
            frame += partial(f"m{self.message_id}-cards", "innerMorph", cards)
        return frame
