import io
import socket

import pytest
from django.core.management import CommandError, call_command

from chat.models import ModelCall
from chat.simulator import HttpError, RawBody, Reply, ToolUse

pytestmark = pytest.mark.django_db(transaction=True)


def check():
    output = io.StringIO()
    call_command("check_claude", stdout=output)
    return output.getvalue()


def test_it_reports_first_token_usage_and_cost(claude):
    claude.script(
        Reply(ToolUse("get_order", {"order_id": "T-1001"}), pace=0.05), Reply("It is on hand.", pace=0.1)
    )
    report = check()
    assert "first token after" in report
    assert f"{claude.calls[1].usage['output_tokens']} output tokens" in report
    assert f"US${sum(call.cost for call in ModelCall.objects.filter(purpose='check')):.6f}" in report
    assert claude.calls[1].body["messages"][-1]["content"][0]["type"] == "tool_result"


@pytest.mark.parametrize(
    ("answer", "cure"),
    [
        (HttpError(400), "CHAT_REQUEST_OPTIONS"),
        (HttpError(400, message="exceeds the available context size"), "context is too small"),
        (HttpError(404, message="Not found"), "ANTHROPIC_BASE_URL"),
        (RawBody("<html>Welcome</html>"), "ANTHROPIC_BASE_URL"),
        (Reply("No tools here."), "did not call a tool"),
    ],
)
def test_it_says_what_is_wrong(claude, answer, cure):
    claude.script(answer)
    with pytest.raises(CommandError, match=cure):
        check()


def test_it_names_an_address_where_nothing_listens(monkeypatch):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{unlistening.getsockname()[1]}")
        with pytest.raises(CommandError, match=r"No Messages API answered at http://127\.0\.0\.1"):
            check()


def test_it_asks_for_a_missing_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", " ")
    with pytest.raises(CommandError, match="is not set"):
        check()


def test_it_notices_a_proxy_that_buffers(claude):
    claude.script(Reply(ToolUse("get_order", {"order_id": "1"}), delay=0.6), Reply("All at once.", delay=0.6))
    with pytest.raises(CommandError, match="buffering"):
        check()


def test_it_asks_once_more_for_an_empty_answer(claude):
    claude.script(Reply(ToolUse("get_order", {"order_id": "1"})), Reply(), Reply("It is on hand.", pace=0.05))
    assert "streams and calls tools" in check()


def test_it_fails_on_a_second_empty_answer(claude):
    claude.script(Reply(ToolUse("get_order", {"order_id": "1"})), Reply(), Reply(" "))
    with pytest.raises(CommandError, match="no answer"):
        check()


def test_it_says_when_the_simulator_answered(claude):
    assert "simulator, not Claude" in check()
