"""Keeps the inbox and the case pages up to date, as htmx partials over an event stream."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from uuid import UUID

from django.http import HttpRequest, HttpResponseBase

from chat import bus
from chat.admin import readings, streams
from chat.admin.inbox.panel import render_panel
from chat.admin.inbox.rights import may_view
from chat.admin.inbox.rows import render_inbox
from chat.background import run_db
from chat.models import Case
from chat.orders.gateway import run_with_orders
from chat.refusals import Refusal, not_found
from chat.rendering.partials import partial
from chat.sessions import SignIn
from chat.turns.hub import Watcher
from chat.views.guard import signed_in
from chat.views.streams import as_page_events, event_stream, hold_until_closed

# Waits grow, and titles and orders change, without any news.
REDRAW_SECONDS = 20.0
# A burst of news costs one redraw.
REST_SECONDS = 0.25
NO_CONVERSATION = UUID(int=0)

watchers: set[Watcher] = set()


@bus.on("inbox")
def note_change() -> None:
    for watcher in watchers:
        watcher.transcript_changed = True
        watcher.wake()


@signed_in("GET")
async def inbox_frames(request: HttpRequest, sign_in: SignIn) -> HttpResponseBase:
    await run_db(_admit, sign_in)
    return _follow(request, sign_in, lambda: render_inbox(sign_in.customer))


@signed_in("GET")
async def case_frames(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    await run_db(_admit_to_case, sign_in, conversation_id)
    return _follow(request, sign_in, lambda: render_panel(sign_in.customer, conversation_id))


def _admit(sign_in: SignIn) -> None:
    if not may_view(sign_in.customer):
        raise Refusal(403, "forbidden", "You may not see the inbox.")


def _admit_to_case(sign_in: SignIn, conversation_id: UUID) -> None:
    _admit(sign_in)
    if not Case.objects.filter(conversation_id=conversation_id).exists():
        raise not_found()
    readings.record_watching(sign_in.customer, conversation_id)


def _follow(request: HttpRequest, sign_in: SignIn, render: Callable[[], dict[str, str]]) -> HttpResponseBase:
    watcher = Watcher(sign_in, NO_CONVERSATION, is_staff=True)
    hold_until_closed(request, streams.watching(watcher, watchers.add, watchers.remove))
    return event_stream(watcher, as_page_events(_frames(watcher, render)))


async def _frames(watcher: Watcher, render: Callable[[], dict[str, str]]) -> AsyncIterator[str]:
    """Sends the parts that changed. Ends when the reader loses the right or nothing is left to show."""
    sent: dict[str, str] = {}
    redraw_at = 0.0
    async for _ in streams.wakings(watcher, may_view):
        if not watcher.transcript_changed and time.monotonic() < redraw_at:
            yield ""
            continue
        watcher.transcript_changed, redraw_at = False, time.monotonic() + REDRAW_SECONDS
        if not (parts := await run_with_orders(render)):
            return
        yield "".join(
            partial(dom_id, "innerMorph", html) for dom_id, html in parts.items() if sent.get(dom_id) != html
        )
        sent = parts
        await asyncio.sleep(REST_SECONDS)
