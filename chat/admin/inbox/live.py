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
from chat.turns import hub
from chat.turns.hub import Watcher
from chat.views.guard import signed_in
from chat.views.streams import page_stream

# Waits grow, and titles and orders change, without any news.
REDRAW_SECONDS = 20.0
# A burst of news costs one redraw.
REST_SECONDS = 0.25
# These pages show all cases, and watch this in place of a conversation.
INBOX = UUID(int=0)


@bus.on("inbox")
def note_change() -> None:
    hub.note_change(str(INBOX))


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
    watcher = streams.watch(request, sign_in, INBOX)
    return page_stream(watcher, _frames(watcher, render))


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
