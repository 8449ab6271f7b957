"""Runs the site on daphne, and lets running replies finish before it exits."""

import asyncio
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from daphne.server import Server as Daphne
from twisted.internet import defer, reactor

from chat.claude.client import close_client
from chat.turns import housekeeping, runner
from chatsite.server.backpressure import Backpressure
from chatsite.server.connection import Connection
from chatsite.server.http import Factory

Chore = Callable[[], Coroutine[Any, Any, None]]

MAX_SOCKET_MESSAGE_BYTES = 256 * 1024


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=2048)
    # Connections inherit this. Without it a frame can wait 40 ms for the last one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listener.setblocking(False)
    return listener


class Server(Daphne):
    def __init__(
        self, application: Any, listener: socket.socket, chore: Chore | None = None, **options: Any
    ) -> None:
        super().__init__(
            application,
            endpoints=["unused"],
            ready_callable=self._begin,
            ping_interval=15,
            ping_timeout=15,
            websocket_timeout=-1,
            websocket_max_message_size=MAX_SOCKET_MESSAGE_BYTES,
            websocket_max_frame_size=MAX_SOCKET_MESSAGE_BYTES,
            **options,
        )
        # daphne would listen on its endpoints with its own request class.
        self.endpoints: list[str] = []
        self._listener = listener
        self._chore = chore

    def _begin(self) -> None:
        twisted: Any = reactor
        self._port = twisted.adoptStreamPort(self._listener.fileno(), self._listener.family, Factory(self))
        self._port.transport = Connection
        self._listener.close()
        # Turns that the last process left behind must not wait for a first request.
        asyncio.get_event_loop().call_soon(housekeeping.start)
        if self._chore:
            self._chore_task = asyncio.get_event_loop().create_task(self._chore())

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        details = self.connections.get(protocol)
        if details is None or "disconnected" in details:
            return
        if message["type"] == "websocket.send" or message.get("more_body"):
            if "backpressure" not in details:
                details["backpressure"] = _attach_backpressure(protocol, message["type"] == "websocket.send")
            await details["backpressure"].writable.wait()
        elif message["type"] == "http.response.body" and "backpressure" in details:
            details["backpressure"].stopProducing()
            protocol.unregisterProducer()
        # A socket that has begun to close is not a failure; the application hears of it in a moment.
        with suppress(Disconnected):
            if message["type"] != "websocket.send":
                await super().handle_reply(protocol, message)
                return
            # autobahn would hold what we send, such as a long table, to the limit on what we receive.
            protocol.maxMessagePayloadSize = 0
            try:
                await super().handle_reply(protocol, message)
            finally:
                protocol.maxMessagePayloadSize = MAX_SOCKET_MESSAGE_BYTES

    def protocol_disconnected(self, protocol: Any) -> None:
        if backpressure := self.connections.get(protocol, {}).get("backpressure"):
            backpressure.stopProducing()
        if protocol in self.connections:
            super().protocol_disconnected(protocol)

    def kill_all_applications(self) -> "defer.Deferred[None]":
        return defer.Deferred.fromFuture(asyncio.ensure_future(self._drain()))

    async def _drain(self) -> None:
        self._port.stopListening()
        await runner.drain()
        # The last frames are still on their way to the watchers.
        await asyncio.sleep(0.3)
        running = [
            task for details in self.connections.values() if (task := details.get("application_instance"))
        ]
        for task in running:
            task.cancel()
        if running:
            await asyncio.wait(running, timeout=2)
        await close_client()


def _attach_backpressure(protocol: Any, is_socket: bool) -> Backpressure:
    backpressure = Backpressure(protocol.transport)
    if is_socket:
        # The HTTP channel that carried the handshake is still registered.
        protocol.transport.unregisterProducer()
        protocol.transport.registerProducer(backpressure, True)
    else:
        protocol.registerProducer(backpressure, True)
    return backpressure
