"""The gaps in daphne that the launcher closes."""

import socket
import threading

import httpx2
import pytest

from chat.simulator import Gate, Reply, Text
from chat.turns import hub
from tests.support.clients import text_of
from tests.support.waiting import until

HANDSHAKE = (
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {}==\r\n"
)


def test_a_reader_that_stalls_is_cut_loose_and_holds_up_nobody(api, claude, monkeypatch, transport):
    monkeypatch.setattr("chatsite.server.backpressure.STALL_SECONDS", 0.3)
    path, headers = f"/c/{api.id}/live/", ""
    if transport == "socket":
        path, headers = f"/ws/c/{api.id}/", HANDSHAKE.format("A" * 22) + f"Origin: {api.url}\r\n"
    with socket.socket() as stalled:
        # Small buffers at both ends, so that a modest reply fills them.
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        stalled.connect(("127.0.0.1", int(api.url.rsplit(":")[-1])))
        stalled.sendall(
            f"GET {path} HTTP/1.1\r\nHost: {api.url[7:]}\r\nCookie: sessionid={api.cookies['sessionid']}\r\n"
            f"{headers}\r\n".encode()
        )
        until(lambda: hub.by_conversation)
        claude.script(Reply(Text(*["word " * 4000 + "\n\n"] * 20)))
        assert len(text_of(api.events())) == 20 * 20_002
        until(lambda: not hub.by_conversation)


def test_a_failure_in_mid_stream_ends_that_response_and_daphne_goes_on_cleaning_up(
    api, claude, server, monkeypatch
):
    gate = Gate()
    claude.script(Reply(gate, "Boom"))
    with pytest.raises(httpx2.TransportError) as failure, api.stream() as events:
        monkeypatch.setattr("chat.events.Delta.payload", lambda self: 1 / 0)
        gate.open()
        list(events)
    assert not isinstance(failure.value, httpx2.TimeoutException)
    api.close()
    until(lambda: not server.daphne.connections)


def test_a_client_cannot_move_the_sites_root(script_for):
    response = script_for(None).http.get("/", headers={"Daphne-Root-Path": "//evil.example"})
    assert response.headers["Location"] == "/accounts/login/?next=/"


def test_streams_hold_no_thread_each(api):
    for _ in range(8):
        api.page("stream")
    before = threading.active_count()
    for _ in range(10):
        api.page("stream")
    assert threading.active_count() - before < 4
