"""daphne's HTTP side, with a limit on bodies and a clean end to a stream that fails."""

import io
from contextlib import suppress
from functools import cached_property
from typing import Any

from daphne.http_protocol import HTTPFactory, WebRequest
from django.conf import settings
from django.db import Error

from chat import storage
from chat.background import run_db, spawn
from chat.refusals import Refusal, unavailable
from chat.views.guard import refusal_response
from chatsite.server.admission import MAX_BODY_BYTES, Allowance, allowance_for


class Request(WebRequest):
    content: Any
    _received = 0
    _refused = _sender_asked = _passed_on = _answered = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would parse each form on the event loop, for a result that nobody reads.
        super().__init__(*args, parsePOSTFormSubmission=False, **kwargs)

    @cached_property
    def _allowance(self) -> Allowance:
        # The request itself learns its path only after the body.
        return allowance_for(self.channel._path)

    def _check_size(self, size: int) -> None:
        if size <= MAX_BODY_BYTES:
            return
        if size > self._allowance.size:
            self._refuse(
                Refusal(413, "too_large", f"The request is larger than {self._allowance.size:,} bytes.")
            )
        elif not self._sender_asked:
            self._sender_asked = True
            self.channel.transport.pauseProducing()
            spawn(self._check_sender(self.channel.transport))

    async def _check_sender(self, transport: Any) -> None:
        """Nothing more is read until the session is known to be real."""
        session_key = self.getCookie(settings.SESSION_COOKIE_NAME.encode()) or b""
        try:
            await run_db(self._allowance.check_sender, session_key.decode("latin-1"))
        except Refusal as refusal:
            self._refuse(refusal)
        except Error as error:
            self._refuse(unavailable(error))
        finally:
            transport.resumeProducing()

    def gotLength(self, length: int | None) -> None:
        try:
            super().gotLength(length)
        except OSError as error:
            self._give_up_body(error)
        self._check_size(length or 0)

    def handleContentChunk(self, data: bytes) -> None:
        # A chunked body announces no length.
        self._received += len(data)
        self._check_size(self._received)
        if not self._refused:
            try:
                super().handleContentChunk(data)
                self.content.flush()
            except OSError as error:
                self._give_up_body(error)

    def _give_up_body(self, error: OSError) -> None:
        """A large body waits in a temporary file, for which the disk has no room."""
        if self.content:
            with suppress(OSError):
                self.content.close()
        self.content = io.BytesIO()
        self._refuse(unavailable(error))

    def _refuse(self, refusal: Refusal) -> None:
        # By now the body may have ended, and Django be answering, or the client be gone.
        if self._refused or self._passed_on or self._disconnected:
            return
        self._refused = True
        answer = refusal_response(refusal)
        answer["Content-Length"], answer["Connection"] = len(answer.content), "close"
        status_line = f"HTTP/1.1 {answer.status_code} {answer.reason_phrase}\r\n"
        self.channel.transport.write(status_line.encode() + answer.serialize())
        # Closing at once would reset a client that is still sending, before it has read the answer.
        self.channel.callLater(2, self.channel.transport.abortConnection)

    def requestReceived(self, command: bytes, path: bytes, version: bytes) -> None:
        if not self._refused:
            self._passed_on = True
            # daphne would let any client move every URL that we generate.
            self.requestHeaders.removeHeader(b"daphne-root-path")
            super().requestReceived(command, path, version)

    def finish(self) -> None:
        self._answered = True
        super().finish()

    def send_disconnect(self) -> None:
        # Django would take it for an abort, whose traceback keeps the whole request in a reference cycle.
        if not self._answered:
            super().send_disconnect()

    def handle_exception(self, exception: Exception) -> None:
        # daphne would try to send an error page, fail, and with that kill its own clean-up loop.
        if self._response_started:
            if self.transport:
                self.transport.abortConnection()
        elif storage.is_outage(exception):
            # Django keeps its own copy of a large body, before any middleware could answer.
            answer = refusal_response(unavailable(exception))
            headers = [(name.encode(), value.encode()) for name, value in answer.items()]
            self.handle_reply({"type": "http.response.start", "status": 503, "headers": headers})
            self.handle_reply({"type": "http.response.body", "body": answer.content})
        else:
            super().handle_exception(exception)


class Factory(HTTPFactory):
    def buildProtocol(self, addr: Any) -> Any:
        protocol = super().buildProtocol(addr)
        protocol.requestFactory = Request
        return protocol
