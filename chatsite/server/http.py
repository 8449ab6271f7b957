"""daphne's HTTP side, with a limit on bodies and a clean end to a stream that fails."""

import json
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from daphne.http_protocol import HTTPFactory, WebRequest
from django.urls import Resolver404, resolve

from chat.orders import uploads
from chat.photos.limits import MAX_UPLOAD_BYTES

MAX_BODY_BYTES = 1024 * 1024
# The routes that take more, by view name.
UPLOAD_LIMITS = {
    "chat:api-photos": MAX_UPLOAD_BYTES,
    "admin:chat_order_upload": uploads.MAX_UPLOAD_BYTES + MAX_BODY_BYTES,  # the file and the rest of its form
}


def body_limit(target: bytes) -> int:
    try:
        view_name = resolve(unquote(target.partition(b"?")[0])).view_name
    except Resolver404:
        return MAX_BODY_BYTES
    return UPLOAD_LIMITS.get(view_name, MAX_BODY_BYTES)


class Request(WebRequest):
    _received = 0
    _refused = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would parse each form on the event loop, for a result that nobody reads.
        super().__init__(*args, parsePOSTFormSubmission=False, **kwargs)

    @cached_property
    def _limit(self) -> int:
        # The request itself learns its path only after the body.
        return body_limit(self.channel._path)

    def _check_size(self, size: int) -> None:
        if size > MAX_BODY_BYTES and size > self._limit:
            self._refuse_body()

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        self._check_size(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        # A chunked body announces no length.
        self._received += len(data)
        self._check_size(self._received)
        if not self._refused:
            super().handleContentChunk(data)

    def _refuse_body(self) -> None:
        if self._refused:
            return
        self._refused = True
        message = f"The request is larger than {self._limit:,} bytes."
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
