"""Who pays when a call fails. The customer never does; the shop does if Anthropic may have billed."""

import asyncio
import gzip
import socket
import threading
import tracemalloc
from decimal import Decimal

import aiohttp
import pytest

from chat import limits, side_calls
from chat.accounting import Charge
from chat.models import Conversation, LedgerDay, ModelCall
from chat.simulator import (
    CleanClose,
    Cut,
    ErrorEvent,
    Gate,
    HttpError,
    RawBody,
    Reply,
    Stall,
    Text,
    ToolUse,
)
from chat.turns import housekeeping, runner
from chat.turns.reply import INTERRUPTED
from tests.support.clients import read_until
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.usefixtures("quick_retries")

LOOKUP = Reply(ToolUse("list_orders", {}))
PAGE = RawBody("<html>Sign in to the guest network</html>")
START = b'data: {"type": "message_start", "message": {}}\n\n'
MEGABYTE = 2**20


def customer_spend():
    units = LedgerDay.objects.exclude(account=LedgerDay.SHOP).values_list("spent", flat=True)
    return Decimal(sum(units)) / limits.UNITS_PER_DOLLAR


def logged_cost():
    return sum(call.cost for call in ModelCall.objects.all())


@pytest.mark.parametrize("text", [(), ("Half an ",)], ids=["before text", "after text"])
@pytest.mark.parametrize(
    "fault", [Cut(), CleanClose(), ErrorEvent(), Stall()], ids=lambda fault: type(fault).__name__
)
def test_a_broken_stream_costs_only_the_shop(api, claude, settings, fault, text):
    settings.CHAT_STALL_SECONDS = 0.1
    claude.always(Reply(*text, fault=fault))
    assert api.ask()["state"] == "failed"
    assert customer_spend() == 0
    assert limits.shop_spend() == logged_cost() > 0


def test_a_proxys_page_costs_nobody_and_is_quoted_in_the_log(api, claude):
    claude.always(PAGE)
    assert api.ask()["state"] == "failed"
    assert customer_spend() == 0
    assert limits.shop_spend() == 0
    assert "guest network" in ModelCall.objects.last().error


@pytest.fixture
def connecting(monkeypatch):
    """Connections hang, as behind a firewall that drops packets. The event says that one has begun."""
    begun = threading.Event()

    async def hang(*args, **kwargs):
        begun.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(aiohttp.TCPConnector, "_create_connection", hang)
    return begun


def test_a_connect_timeout_costs_nobody(api, connecting, monkeypatch):
    monkeypatch.setattr("chat.claude.stream.CONNECT_SECONDS", 0.01)
    assert api.ask()["error"]["code"] == "timeout"
    assert customer_spend() == 0
    assert limits.shop_spend() == 0


def test_a_stop_before_anything_was_sent_costs_nobody(api, connecting):
    api.send_async()
    assert connecting.wait(PATIENCE)
    api.stop()
    until(lambda: not runner.runs)
    assert customer_spend() == 0
    assert limits.shop_spend() == 0


def test_a_request_that_was_sent_and_never_answered_costs_only_the_shop(api, settings, monkeypatch):
    settings.CHAT_STALL_SECONDS = 0.05
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert api.ask()["error"]["code"] == "timeout"
    assert customer_spend() == 0
    assert limits.shop_spend() > 0


def test_the_sound_rounds_of_a_reply_that_an_outage_ends_cost_only_the_shop(api, claude):
    claude.script(LOOKUP)
    claude.always(HttpError(529))
    api.ask()
    assert customer_spend() == 0
    assert limits.shop_spend() == logged_cost() > 0


def test_a_reply_that_runs_out_of_time_costs_only_the_shop(api, claude, settings):
    settings.CHAT_TURN_SECONDS = 0.3
    claude.script(Reply(fault=Stall()))
    assert api.ask()["error"]["code"] == "timeout"
    assert customer_spend() == 0


def test_a_reply_so_long_that_it_runs_out_of_time_is_not_free(api, claude, server):
    claude.script(Reply(Text("Once upon a time. " * 500, "And then", Gate())))
    with api.stream("Tell me a very long story") as events:
        read_until(events, "And then")
        server.run(reach_the_time_limit())
        assert list(events)[-1].data["code"] == "timeout"
    assert customer_spend() == limits.shop_spend() > 0


async def reach_the_time_limit():
    for run in runner.runs.values():
        run._deadline.reschedule(0)


def test_after_retries_the_customer_pays_for_the_calls_that_worked(api, claude):
    claude.script(Reply(fault=Cut()), LOOKUP, Reply(fault=ErrorEvent()), Reply("Found."))
    api.ask()
    assert customer_spend() == sum(call.cost for call in ModelCall.objects.filter(error=""))
    assert limits.shop_spend() == logged_cost() > customer_spend()


async def interrupt_replies():
    for run in runner.runs.values():
        run.interrupt(INTERRUPTED)


def test_saved_progress_costs_only_the_shop_and_a_restart_leaves_it_so(api, claude, server):
    claude.script(Reply(Text("So far", Gate())))
    with api.stream() as events:
        read_until(events, "So far")
        server.run(housekeeping.save_running())
        assert customer_spend() == 0
        server.run(interrupt_replies())
        list(events)
    assert customer_spend() == 0
    assert limits.shop_spend() == logged_cost() > 0


@pytest.mark.parametrize("act", ["stop", "delete"])
def test_a_reply_that_the_customer_ends_counts_once(api, claude, server, act):
    claude.script(LOOKUP, Reply(Text("So far", Gate())))
    with api.stream() as events:
        read_until(events, "So far")
        server.run(housekeeping.save_running())
        api.stop() if act == "stop" else Conversation.objects.all().delete()
        server.run(housekeeping.save_running())
        until(lambda: not runner.runs)
    assert customer_spend() == limits.shop_spend() == logged_cost() > 0


@pytest.mark.parametrize(
    "answer",
    [LOOKUP, Reply(), Reply("Well", fault=ErrorEvent("invalid_request_error", "Output blocked"))],
    ids=["round limit", "no answer", "blocked output"],
)
def test_a_failure_that_a_customer_can_ask_for_is_not_free(api, claude, answer):
    claude.always(answer)
    assert api.ask()["state"] == "failed"
    assert customer_spend() == limits.shop_spend() > 0


def test_a_side_call_costs_the_customer_only_if_it_works(server, claude, dana, settings):
    settings.CHAT_SIDE_MODEL = "claude-haiku-5-5"
    claude.script_side(Reply("Half", fault=Cut()), Reply("Whole."))
    charge = Charge("summary", dana.pk)
    with pytest.raises(side_calls.Unavailable):
        server.run(side_calls.text(charge, "System", "Prompt"))
    assert customer_spend() == 0
    server.run(side_calls.text(charge, "System", "Prompt"))
    assert customer_spend() == ModelCall.objects.get(error="").cost
    assert limits.shop_spend() == logged_cost()


def zipped(start, status):
    """300 MB in 300 kB."""
    body = gzip.compress(start) + gzip.compress(b"x" * MEGABYTE) * 300
    return RawBody(body, "text/event-stream", status, {"content-encoding": "gzip"})


FLOODS = {
    "endless error": RawBody("x" * 50_000, status=502, endless=True),
    "endless redirect": RawBody("x" * 50_000, status=300, endless=True),
    "endless page": RawBody("<p>Hello</p>\n" * 5000, endless=True),
    "endless line": RawBody("x" * 50_000, "text/event-stream", endless=True),
    "endless events": RawBody(START + b":" + b"x" * 50_000 + b"\n", "text/event-stream", endless=True),
    "compressed error": zipped(b"", 500),
    "compressed page": zipped(b"", 200),
    "compressed event": zipped(START + b"data: ", 200),
    "wrongly compressed error": RawBody("Plain", status=500, headers={"content-encoding": "gzip"}),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_no_body_is_read_without_bound(api, claude, monkeypatch, flood):
    monkeypatch.setattr("chat.turns.calling.MAX_ATTEMPTS", 1)
    claude.script(Reply("Warm."), FLOODS[flood])
    api.ask()
    tracemalloc.start()
    try:
        assert api.ask()["error"]["code"] == "upstream"
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < (50 if flood == "compressed event" else 10) * MEGABYTE


def test_a_compressed_error_is_still_understood(api, claude):
    body = gzip.compress(b'{"error": {"type": "api_error", "message": "Broken"}}')
    claude.script(RawBody(body, "application/json", 500, {"content-encoding": "gzip"}))
    api.ask()
    assert ModelCall.objects.first().error == "HTTP 500: api_error: Broken"
