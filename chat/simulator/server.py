"""The HTTP server, its thread, and what a test can script and read."""

import asyncio
import json
import logging
import socket
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from typing import Self

from aiohttp import web

from .cache import PromptCache
from .calls import Call
from .composer import Composer
from .content import Json
from .demo import answer_main_call, answer_side_call
from .exchange import Exchange
from .replies import Answer, HttpError, RawBody, Script
from .rules import Rejection, SentReplies, check

MAX_BODY_BYTES = 32 * 1024 * 1024
BACKLOG = 2048

logger = logging.getLogger(__name__)


class Simulator:
    """A Messages API on 127.0.0.1, with a thread and an event loop of its own."""

    def __init__(self, port: int = 0, pace: float = 0.0, record: bool = True) -> None:
        self.port = port
        self.pace = pace
        self.record = record
        self._exchanges: set[Exchange] = set()
        self._thread: threading.Thread | None = None
        self.reset()

    def reset(self) -> None:
        """Forget scripts, recordings and the cache; open gates and cut stalled replies."""
        self.calls: list[Call] = []
        self.side_calls: list[Call] = []
        self.rejections: list[str] = []
        self._script: deque[Script] = deque()
        self._side_script: deque[Script] = deque()
        self._always: Script = answer_main_call
        self._cache = PromptCache()
        self._sent = SentReplies()
        for exchange in self._exchanges.copy():
            exchange.release()

    def script(self, *replies: Script) -> None:
        self._script.extend(replies)

    def script_side(self, *replies: Script) -> None:
        self._side_script.extend(replies)

    def always(self, reply: Script) -> None:
        self._always = reply

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def open_streams(self) -> int:
        return sum(exchange.call.ended_at is None for exchange in self._exchanges.copy())

    def start(self) -> Self:
        # Bound here, so that a port in use raises in the caller and early clients wait in the backlog.
        listener = socket.create_server(("127.0.0.1", self.port), backlog=BACKLOG)
        self.port = listener.getsockname()[1]
        self._stopping: Future[None] = Future()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._serve(listener)], name="simulator", daemon=True
        )
        self._thread.start()
        return self

    def stop(self) -> None:
        if self._thread:
            self._stopping.set_result(None)
            self._thread.join()
            self._thread = None

    def __enter__(self) -> Self:
        return self if self._thread else self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_route("*", "/{path:.*}", self._handle)
        # Cancellation is how a held or stalled reply learns at once that its client has left.
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=BACKLOG).start()
        await asyncio.wrap_future(self._stopping)
        await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        exchange = Exchange(request, Call(request.path_qs, request.headers.copy()))
        self._exchanges.add(exchange)
        try:
            return await self._respond(exchange)
        except asyncio.CancelledError:
            exchange.end(cut_off=not self._stopping.done())
            raise
        except ConnectionError:
            exchange.end(cut_off=True)
            return web.Response()
        finally:
            exchange.end()
            self._exchanges.discard(exchange)

    async def _respond(self, exchange: Exchange) -> web.StreamResponse:
        call = exchange.call
        try:
            call.raw = await exchange.request.read()
        except web.HTTPRequestEntityTooLarge:
            return exchange.send_error(HttpError(413, message="Request exceeds the maximum size of 32 MB"))
        with suppress(ValueError):
            body = json.loads(call.raw)
            call.body = body if isinstance(body, dict) else {}
        if self.record:
            (self.calls if call.body.get("tools") else self.side_calls).append(call)

        answer = self._refusal(exchange.request, call.body) or self._next_answer(call.body)
        if isinstance(answer, HttpError):
            return exchange.send_error(answer)
        if isinstance(answer, RawBody):
            return exchange.send_raw(answer)
        composer = Composer(answer, call.body, self._cache.usage(call.body))
        return await exchange.send_reply(composer, self.pace, lambda: self._sent.note(composer.message))

    def _refusal(self, request: web.Request, body: Json) -> HttpError | None:
        if (request.method, request.path) != ("POST", "/v1/messages"):
            return HttpError(404, message="Not found")
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme != "Bearer" or not key.strip():
            return HttpError(401, message="A bearer key is required")
        betas = ",".join(request.headers.getall("anthropic-beta", [])).replace(",", " ").split()
        try:
            check(body, betas, self._sent)
        except Rejection as rejection:
            if self.record:
                self.rejections.append(str(rejection))
            return HttpError(400, message=str(rejection))
        return None

    def _next_answer(self, body: Json) -> Answer:
        if body.get("tools"):
            script = self._script.popleft() if self._script else self._always
        else:
            script = self._side_script.popleft() if self._side_script else answer_side_call
        try:
            return script(body) if callable(script) else script
        except Exception as error:
            logger.exception("The simulator could not make a reply")
            return HttpError(500, message=f"The simulator could not make a reply: {error!r}")


def serve_forever(port: int, pace: float = 0.0) -> None:
    with Simulator(port, pace, record=False) as simulator, suppress(KeyboardInterrupt):
        print(f"Simulated Messages API (not Claude) at {simulator.url}", flush=True)
        threading.Event().wait()
