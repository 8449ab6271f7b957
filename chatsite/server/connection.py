"""Twisted asks the kernel before each write whether it may, which costs more than a frame's write itself."""

import asyncio

from twisted.internet import tcp


class Connection(tcp.Server):
    """Tries the write first, and waits for the socket only if that did not take everything."""

    _has_unsent = False

    def startWriting(self) -> None:
        if not self._has_unsent:
            self._has_unsent = True
            # Soon rather than now, so that the parts of one message leave together.
            asyncio.get_running_loop().call_soon(self._write_now)

    def stopWriting(self) -> None:
        self._has_unsent = False
        super().stopWriting()

    def _write_now(self) -> None:
        # Closing and errors are left to the reactor, which will meet them in its own attempt.
        if self._has_unsent and (self.disconnecting or self.doWrite() or self._has_unsent):
            super().startWriting()
