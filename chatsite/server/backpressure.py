"""daphne would buffer without end for a client that does not read."""

import asyncio
from typing import Any

STALL_SECONDS = 10.0


class Backpressure:
    """A Twisted push producer: sending waits while the buffer is full, and a stalled client is cut off."""

    def __init__(self, transport: Any) -> None:
        self.writable = asyncio.Event()
        self.writable.set()
        self._transport = transport
        self._countdown: asyncio.TimerHandle | None = None

    def pauseProducing(self) -> None:
        if self.writable.is_set():
            self.writable.clear()
            self._countdown = asyncio.get_running_loop().call_later(STALL_SECONDS, self._cut_off)

    def resumeProducing(self) -> None:
        if self._countdown:
            self._countdown.cancel()
        self.writable.set()

    stopProducing = resumeProducing

    def _cut_off(self) -> None:
        self._transport.abortConnection()
        self.writable.set()
