"""Writes one answer to the wire, at its pace and with its fault."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from .calls import Call
from .composer import Beat, Composer
from .content import encode
from .replies import (
    ERROR_TYPES,
    CleanClose,
    Cut,
    ErrorEvent,
    Event,
    Gate,
    HttpError,
    Pause,
    RawBody,
    Stall,
)

# A client that gets text and the end of the connection in one read may report only the latter.
SECONDS_BEFORE_CUT = 0.05
ERROR_STATUSES = {name: status for status, name in ERROR_TYPES.items()}


def frame(event: Event) -> bytes:
    data = {"type": event.name} if event.data is None else event.data
    payload = data.encode() if isinstance(data, str) else encode(data)
    return b"event: %s\ndata: %s\n\n" % (event.name.encode(), payload)


async def _for_ever(body: bytes) -> AsyncIterator[bytes]:
    while True:
        yield body
        await asyncio.sleep(0)


class Exchange:
    """The call is marked as ended before its last bytes leave, so a test that has them sees it so."""

    def __init__(self, request: web.Request, call: Call) -> None:
        self.request = request
        self.call = call
        self._stall = Gate()
        self._gates = [self._stall]

    def release(self) -> None:
        for gate in self._gates:
            gate.open()

    def end(self, *, finished: bool = False, cut_off: bool = False) -> None:
        if self.call.ended_at is None:
            self.call.finished, self.call.cut_off = finished, cut_off
            self.call.ended_at = time.monotonic()

    def send_error(self, error: HttpError) -> web.Response:
        body = encode(error.body(self.call.request_id))
        response = self.send_raw(RawBody(body, "application/json", error.status, error.headers))
        if error.retry_after is not None:
            response.headers["retry-after"] = str(error.retry_after)
        return response

    def send_raw(self, raw: RawBody) -> web.Response:
        self.call.status = raw.status
        self.end(finished=True)
        body = raw.body.encode() if isinstance(raw.body, str) else raw.body
        headers = self._headers(raw.content_type) | raw.headers
        return web.Response(body=_for_ever(body) if raw.endless else body, status=raw.status, headers=headers)

    async def send_reply(
        self, composer: Composer, pace: float, on_complete: Callable[[], None]
    ) -> web.StreamResponse:
        reply = composer.reply
        self._gates += reply.gates()
        self.call.usage = composer.usage
        stream = None
        if self.call.body.get("stream"):
            stream = web.StreamResponse(headers=self._headers("text/event-stream; charset=utf-8"))
            await stream.prepare(self.request)
        await asyncio.sleep(reply.delay)
        await self._play(composer, stream, pace if reply.pace is None else reply.pace)

        if isinstance(reply.fault, Cut | Stall):
            await (
                self._stall.hold() if isinstance(reply.fault, Stall) else asyncio.sleep(SECONDS_BEFORE_CUT)
            )
            self.end()
            if self.request.transport:
                self.request.transport.close()
            return web.Response() if stream is None else stream

        ending = []
        if reply.fault is None:
            ending = composer.ending()
            on_complete()
        elif isinstance(reply.fault, ErrorEvent):
            error = HttpError(
                ERROR_STATUSES.get(reply.fault.type, 500), reply.fault.type, reply.fault.message
            )
            if stream is None:
                return self.send_error(error)
            ending = [Event("error", error.body(self.call.request_id))]

        if stream is None:
            whole = encode(composer.message)
            sent = whole[: len(whole) // 2] if isinstance(reply.fault, CleanClose) else whole
            return self.send_raw(RawBody(sent, "application/json"))
        self.end(finished=True)
        await stream.write_eof(b"".join(map(frame, ending)))
        return stream

    async def _play(self, composer: Composer, stream: web.StreamResponse | None, pace: float) -> None:
        due = float("-inf")
        for step in composer.opening():
            match step:
                case Beat():
                    # Timed from the last beat, so the time spent writing does not slow the pace.
                    now = time.monotonic()
                    due = max(due + pace, now)
                    await asyncio.sleep(due - now)
                case Pause():
                    await asyncio.sleep(step.seconds)
                case Gate():
                    await step.hold()
                case Event() if stream is not None:
                    self.call.deltas_sent += step.name == "content_block_delta"
                    await stream.write(frame(step))

    def _headers(self, content_type: str) -> dict[str, str]:
        return {"content-type": content_type, "request-id": self.call.request_id}
