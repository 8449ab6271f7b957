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
CLEANUP = "chat.cleanup"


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
        loop = asyncio.get_running_loop()
        due = False
        timer: asyncio.TimerHandle

        def tick() -> None:
            nonlocal due, timer
            due, timer = True, loop.call_later(KEEP_ALIVE_SECONDS, tick)
            watcher.wake()

        timer = loop.call_later(KEEP_ALIVE_SECONDS, tick)
        try:
            # daphne sends the headers with the first write, which must not wait for the model.
            yield b""
            async for piece in pieces:
                if piece or due:
                    due = False
                    yield (piece or filler).encode()
        finally:
            timer.cancel()

    headers = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(body(), content_type=content_type, headers=headers)


async def as_page_events(frames: AsyncIterator[str]) -> AsyncIterator[str]:
    """A page's frames, which end only when its reader is signed out."""
    async for frame in frames:
        # A lone CR would end a line too, and a product name can hold one.
        data = frame.replace("\r", "&#13;").replace("\n", "\ndata: ")
        yield frame and f"data: {data}\n\n"
    yield "event: signed-out\ndata:\n\n"


def event_stream(watcher: Watcher, pieces: AsyncIterator[str]) -> StreamingHttpResponse:
    return stream(watcher, pieces, "text/event-stream; charset=utf-8", ": keep-alive\n\n")
