"""What every streamed response shares."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, StreamingHttpResponse

from chat.turns.hub import Watcher

T = TypeVar("T")

KEEP_ALIVE_SECONDS = 15.0
# Only the server may learn that a connection broke. The page must notice before the reply's grace ends.
REPLY_BEAT_SECONDS = 4.0
CLEANUP = "chat.cleanup"

_EVENT_STREAM = "text/event-stream; charset=utf-8"
_HEADERS = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}


def hold_until_closed(request: HttpRequest, context: AbstractContextManager[T]) -> T:
    """Leave `context` when the connection ends. A generator's `finally` never runs if it never started."""
    cleanup = getattr(request, "scope", {}).get(CLEANUP)
    if cleanup is None:
        raise ImproperlyConfigured("Serve the project over ASGI, wrapped in chat.routing.with_chat().")
    return cleanup.enter_context(context)  # type: ignore[no-any-return]


def stream(
    watcher: Watcher, pieces: AsyncIterator[str], content_type: str, filler: str
) -> StreamingHttpResponse:
    """`pieces` yields, if only "", each time the watcher wakes; `filler` keeps proxies from timing out."""

    async def body() -> AsyncIterator[bytes]:
        timer = _next_beat(watcher, KEEP_ALIVE_SECONDS)
        try:
            # daphne sends the headers with the first write, which must not wait for the model.
            yield b""
            async for piece in pieces:
                if watcher.beat_due:
                    timer = _next_beat(watcher, KEEP_ALIVE_SECONDS)
                    yield (piece or filler).encode()
                elif piece:
                    yield piece.encode()
        finally:
            timer.cancel()

    return StreamingHttpResponse(body(), content_type=content_type, headers=_HEADERS)


def event_stream(watcher: Watcher, pieces: AsyncIterator[str]) -> StreamingHttpResponse:
    return stream(watcher, pieces, _EVENT_STREAM, ": keep-alive\n\n")


def _next_beat(watcher: Watcher, seconds: float) -> asyncio.TimerHandle:
    watcher.beat_due = False
    return asyncio.get_running_loop().call_later(seconds, watcher.ask_for_beat)


def beat(watcher: Watcher) -> str:
    """Tells a page that its connection works, and in how many seconds it will hear so again."""
    return f"<!--beat {_beat_seconds(watcher)}-->"


def _beat_seconds(watcher: Watcher) -> float:
    return REPLY_BEAT_SECONDS if watcher.is_reading_a_reply else KEEP_ALIVE_SECONDS


async def with_beats(watcher: Watcher, frames: AsyncIterator[str]) -> AsyncIterator[str]:
    """The frames that are not empty, and beats. A browser shows a script no WebSocket ping or SSE comment."""
    timer = _next_beat(watcher, _beat_seconds(watcher))
    try:
        yield beat(watcher)
        async for frame in frames:
            if watcher.replaced:
                return
            if watcher.beat_due:
                timer.cancel()
                timer = _next_beat(watcher, _beat_seconds(watcher))
                yield beat(watcher)
            if frame:
                yield frame
    finally:
        timer.cancel()


def page_stream(watcher: Watcher, frames: AsyncIterator[str]) -> StreamingHttpResponse:
    """`frames` yields, if only "", each time the watcher wakes, and ends when its reader is signed out."""

    async def body() -> AsyncIterator[bytes]:
        async for frame in with_beats(watcher, frames):
            # A lone CR would end a line too, and a product name can hold one.
            data = frame.replace("\r", "&#13;").replace("\n", "\ndata: ")
            yield f"data: {data}\n\n".encode()
        if not watcher.replaced:
            yield b"event: signed-out\ndata:\n\n"

    return StreamingHttpResponse(body(), content_type=_EVENT_STREAM, headers=_HEADERS)
