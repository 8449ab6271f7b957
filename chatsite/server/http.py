"""daphne's HTTP side, with a limit on bodies and a clean end to a stream that fails."""

import json
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest

MAX_BODY_BYTES = 1024 * 1024


class Request(WebRequest):
    _received = 0
    _refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if (length or 0) > MAX_BODY_BYTES:
            self._refuse_body()

    def handleContentChunk(self, data: bytes) -> None:
        # A chunked body announces no length.
        self._received += len(data)
        if self._received > MAX_BODY_BYTES:
            self._refuse_body()
        if not self._refused:
            super().handleContentChunk(data)

    def _refuse_body(self) -> None:
        if self._refused:
            return
        self._refused = True
        message = f"The request is larger than {MAX_BODY_BYTES:,} bytes."
        body = json.dumps({"error": {"code": "too_large", "message": message}}).encode()
        self.channel.transport.write(
            b"HTTP/1.1 413 Content Too Large\r\nContent-Type: application/json\r\nConnection: close\r\n"
            b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
        )
        # Closing at once would reset a client that is still sending, before it has read the answer.
        self.channel.callLater(2, self.channel.transport.abortConnection)

    def requestReceived(self, command: bytes, path: bytes, version: bytes) -> None:
        if not self._refused:
            # daphne would let any client move every URL that we generate.
            self.requestHeaders.removeHeader(b"daphne-root-path")
            super().requestReceived(command, path, version)

    def handle_exception(self, exception: Exception) -> None:
        # daphne would try to send an error page, fail, and with that kill its own clean-up loop.
        if not self._response_started:
            super().handle_exception(exception)
        elif self.transport:
            self.transport.abortConnection()


class Factory(HTTPFactory):
    def buildProtocol(self, addr: Any) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = Request
        return protocol
