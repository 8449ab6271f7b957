"""A stream costs its wake-ups, so deltas gather for a frame and are then taken in one go."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
from aiohttp.connector import Connection

FRAME_SECONDS = 0.08
# Frames grow with the number of streams, rather than every stream falling behind.
STREAMS_AT_FULL_RATE = 100
LONGEST_FRAME_SECONDS = 0.15
# The SDK hands over at most this much at once, so a full read means that more is waiting.
FULL_READ = 16 * 1024

_current: ContextVar["Pace"] = ContextVar("pace")
_streams = 0


class Pace:
    def __init__(self) -> None:
        self.connection: Connection | None = None

    async def rest(self) -> None:
        """Meanwhile the kernel keeps what arrives, instead of waking the event loop for each delta."""
        seconds = min(FRAME_SECONDS * max(1, _streams / STREAMS_AT_FULL_RATE), LONGEST_FRAME_SECONDS)
        transport = self.connection.transport if self.connection else None
        _wake_at(transport, FULL_READ)
        try:
            await asyncio.sleep(seconds)
        finally:
            _wake_at(transport, 1)


def _wake_at(transport: asyncio.Transport | None, waiting_bytes: int) -> None:
    if transport and not transport.is_closing():
        # Windows has no such option.
        with suppress(OSError):
            transport.get_extra_info("socket").setsockopt(
                socket.SOL_SOCKET, socket.SO_RCVLOWAT, waiting_bytes
            )


async def note_connection(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
    """An aiohttp middleware. The SDK's response does not say which socket it comes from."""
    response = await send(request)
    if pace := _current.get(None):
        pace.connection = response.connection
    return response


@contextmanager
def paced() -> Iterator[Pace]:
    global _streams
    _streams += 1
    token = _current.set(pace := Pace())
    try:
        yield pace
    finally:
        _streams -= 1
        _current.reset(token)
