"""The ways in which a stream saves work must not change what arrives."""

import socket
import time

import pytest

from chat.claude import pacing
from chat.simulator import Gate, Reply, Text
from tests.support.clients import SSE, read_until, text_of
from tests.support.waiting import until


@pytest.fixture
def thresholds(monkeypatch):
    """How many bytes the kernel waits for, read back from the upstream socket after each change."""
    seen, wake_at = [], pacing.Pace.wake_at

    def spy(pace, waiting_bytes):
        if done := wake_at(pace, waiting_bytes):
            seen.append(pace._socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT))
        return done

    monkeypatch.setattr(pacing.Pace, "wake_at", spy)
    return seen


@pytest.mark.parametrize("full_rate", [100, 0.5])
def test_the_upstream_socket_is_quiet_between_frames_and_then_hears_one_word(
    full_rate, thresholds, api, claude, monkeypatch
):
    monkeypatch.setattr(pacing, "STREAMS_AT_FULL_RATE", full_rate)
    first, second = Gate(), Gate()
    claude.script(Reply(Text("One ", first, "two ", second, "three.")))
    with api.stream() as events:
        seen = read_until(events, "One ")
        until(lambda: thresholds == [pacing.FULL_READ, 1])
        first.open()
        seen += read_until(events, "two ")
        second.open()
        assert text_of([*seen, *events]) == "One two three."


def test_a_reply_larger_than_the_sockets_buffer_arrives_whole(api, claude):
    text = "word " * 1_000_000
    claude.script(Reply(Text(text)))
    with api.stream() as events:
        # Long enough for the server's first write to come up short.
        time.sleep(0.3)
        assert text_of(events) == text


def test_a_stream_that_skips_middleware_still_checks_host_and_token(api):
    assert api.post("Hi", {**SSE, "Host": "evil.example"}).status_code == 400
    assert api.post("Hi", {**SSE, "X-CSRFToken": "0" * 32}).status_code == 403
    assert api.post("Hi", SSE).headers["X-Content-Type-Options"] == "nosniff"


def test_a_page_is_sent_frames_larger_than_any_that_it_may_send(api, claude, transport):
    claude.script(Reply(Text("word " * 100_000 + "end")))
    page = api.page(transport)
    page.send("Hello")
    page.wait_for('data-state="complete"')
    assert "word end" in page.seen
