"""A tool that outlasts its reply's patience goes on, and the log says how it really ended."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from chat import background
from chat.models import Review, ToolCall
from chat.simulator import Reply, ToolUse
from chat.tools import Arguments, Tool, ToolResult, registry
from chat.turns import hub
from tests.support.clients import sse_fields
from tests.support.requests import blocks
from tests.support.staff import transcript_path
from tests.support.waiting import PATIENCE, until


@pytest.fixture
def refund(monkeypatch, claude):
    state = SimpleNamespace(entered=threading.Event(), may_end=threading.Event())

    def run(context, arguments):
        state.entered.set()
        state.may_end.wait(PATIENCE)
        return ToolResult({"refund": "was-paid-out"})

    slow = Tool("list_orders", "Refunds.", Arguments, run, lambda arguments: "Refunding")
    monkeypatch.setitem(registry.tools(), "list_orders", slow)
    claude.script(Reply(ToolUse("list_orders", {})), Reply("I cannot tell yet."))
    yield state
    state.may_end.set()


def rebuilt_tool_events(api):
    hub.feeds.clear()
    with api.follow() as events:
        return [event.data["ok"] for event in events if event.name == "tool"]


def ended_late():
    return until(lambda: ToolCall.objects.exclude(late_result=None).first())


def test_after_a_timeout_the_model_hears_unknown_and_the_log_the_truth(
    api, claude, refund, settings, client, sam
):
    settings.CHAT_TOOL_SECONDS = 0.3
    api.ask()
    [told] = blocks(claude.calls[1], "tool_result")
    assert "outcome is unknown" in told["content"]
    assert ToolCall.objects.get().outcome == "timed_out"
    assert Review.objects.get().tool_error

    refund.may_end.set()
    call = ended_late()
    assert call.outcome == "ok"
    assert call.result == told["content"]
    client.force_login(sam)
    page = client.get(transcript_path(api.id)).text
    assert "OK, too late" in page
    assert "was-paid-out" in page
    assert rebuilt_tool_events(api) == [False]


def test_a_tool_that_ends_after_a_stop_is_logged_as_it_ended(api, refund):
    api.send_async()
    assert refund.entered.wait(PATIENCE)
    api.stop()
    until(lambda: ToolCall.objects.get().outcome == "interrupted")
    refund.may_end.set()
    call = ended_late()
    assert call.outcome == "ok"
    assert json.loads(call.late_result) == {"refund": "was-paid-out"}
    assert rebuilt_tool_events(api) == []


def test_a_tool_that_got_no_thread_in_time_never_runs(api, refund, settings, monkeypatch):
    settings.CHAT_TOOL_SECONDS = 0.05
    with ThreadPoolExecutor(1) as busy, monkeypatch.context() as patch:
        patch.setattr(background, "_slow_threads", busy)
        busy.submit(refund.may_end.wait, PATIENCE)
        api.ask()
        refund.may_end.set()
        assert ended_late().outcome == "interrupted"
    assert not refund.entered.is_set()


def test_an_open_transcript_gets_the_late_result(api, refund, settings, script_for, sam):
    settings.CHAT_TOOL_SECONDS = 0.3
    api.ask()
    with script_for(sam).http.stream("GET", transcript_path(api.id, "live/")) as response:
        frames = (fields.get("data", "") for fields in sse_fields(response))
        assert any("outcome unknown" in frame for frame in frames)
        refund.may_end.set()
        assert any("too late" in frame for frame in frames)
