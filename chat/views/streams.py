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


class _KeepAlive:
    """Not a closure, which would refer to itself and keep the request until a full collection."""

    def __init__(self, watcher: Watcher) -> None:
        self.due = False
        self._watcher = watcher
        self.timer = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, self._tick)

    def _tick(self) -> None:
        self.due = True
        self.timer = asyncio.get_running_loop().call_later(KEEP_ALIVE_SECONDS, self._tick)
        self._watcher.wake()


def stream(
    watcher: Watcher, pieces: AsyncIterator[str], content_type: str, filler: str
) -> StreamingHttpResponse:
    """`pieces` yields, if only "", each time the watcher wakes; `filler` keeps proxies from timing out."""

    async def body() -> AsyncIterator[bytes]:
        keep_alive = _KeepAlive(watcher)
        try:
            # daphne sends the headers with the first write, which must not wait for the model.
            yield b""
            async for piece in pieces:
                if piece or keep_alive.due:
                    keep_alive.due = False
                    yield (piece or filler).encode()
        finally:
            keep_alive.timer.cancel()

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
