"""A stream costs its wake-ups, so deltas gather for a frame and are then taken in one go."""

import asyncio
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse

FRAME_SECONDS = 0.08
# Frames grow with the number of streams, rather than every stream falling behind.
STREAMS_AT_FULL_RATE = 100
LONGEST_FRAME_SECONDS = 0.15
# Streams that wake together run the same code one after another, while it is in the processor's cache.
TICK_SECONDS = 0.02
# The SDK hands over at most this much at once, so a full read means that more is waiting.
FULL_READ = 16 * 1024

_current: ContextVar["Pace"] = ContextVar("pace")
_streams = 0
_resting: dict[int, list["Pace"]] = {}


class Pace:
    def __init__(self) -> None:
        self._transport: asyncio.Transport | None = None
        self._socket: socket.socket | None = None

    def attach(self, transport: asyncio.Transport | None) -> None:
        self.detach()
        if transport and not transport.is_closing():
            # Borrowed, not duplicated. uvloop's own stand-in would build such an object for every call.
            self._transport = transport
            self._socket = socket.socket(fileno=transport.get_extra_info("socket").fileno())

    def detach(self) -> None:
        if self._socket:
            # The connection may carry another call next.
            self.wake_at(1)
            self._socket.detach()
        self._transport = self._socket = None

    async def rest(self) -> None:
        """For a frame, the kernel keeps what arrives instead of waking us. The next read waits that out."""
        seconds = min(FRAME_SECONDS * max(1, _streams / STREAMS_AT_FULL_RATE), LONGEST_FRAME_SECONDS)
        if not self.wake_at(FULL_READ):
            await asyncio.sleep(seconds)
            return
        now = time.monotonic()
        tick = round((now + seconds) / TICK_SECONDS)
        if tick not in _resting:
            _resting[tick] = []
            asyncio.get_running_loop().call_later(tick * TICK_SECONDS - now, _end_rest, tick)
        _resting[tick].append(self)

    def wake_at(self, waiting_bytes: int) -> bool:
        # Once the transport closes, its descriptor may be another socket's.
        if not self._socket or not self._transport or self._transport.is_closing():
            return False
        try:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, waiting_bytes)
        except OSError:
            # Windows has no such option.
            return False
        return True


def _end_rest(tick: int) -> None:
    for pace in _resting.pop(tick):
        pace.wake_at(1)


async def note_connection(request: "ClientRequest", send: "ClientHandlerType") -> "ClientResponse":
    """An aiohttp middleware. The SDK's response does not say which socket it comes from."""
    response = await send(request)
    if (pace := _current.get(None)) and response.connection:
        pace.attach(response.connection.transport)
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
        pace.detach()
        _current.reset(token)
