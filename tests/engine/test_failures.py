"""Every way a stream ends. After each, the conversation must go on: the simulator checks the history."""

import pytest

from chat.models import ModelCall, ToolCall
from chat.simulator import (
    Block,
    CleanClose,
    Cut,
    ErrorEvent,
    Event,
    Gate,
    HttpError,
    Pause,
    RawBody,
    Reply,
    Stall,
    Text,
    Thinking,
    ToolUse,
)
from tests.support.clients import read_until, text_of
from tests.support.requests import blocks, dialogue

pytestmark = pytest.mark.usefixtures("quick_retries")


def assert_goes_on(api, claude):
    claude.script(Reply("Still here."))
    assert api.ask("And now?")["answer"] == "Still here."


def page_html(api):
    return api.http.get(f"/c/{api.id}/").text


UNSEEN = {
    **{f"HTTP {status}": HttpError(status) for status in (408, 409, 429, 500, 504, 529)},
    "error event": Reply(Thinking("Hm"), fault=ErrorEvent()),
    "cut": Reply(fault=Cut()),
    "cut after blank text": Reply(Text(" \n"), fault=Cut()),
    "cut in a tool call": Reply(ToolUse("list_orders", {}), fault=Cut()),
    "clean close": Reply(fault=CleanClose()),
    "empty body": RawBody(""),
    "html": RawBody("<html>Gateway</html>"),
    "malformed": RawBody("data: {oops\n\n", "text/event-stream"),
    "delta of no block": Reply(
        Event("content_block_delta", {"type": "content_block_delta", "index": 9, "delta": {}})
    ),
}


@pytest.mark.parametrize("fault", UNSEEN)
def test_a_failure_before_any_text_is_retried_unseen(api, claude, fault):
    claude.script(UNSEEN[fault], Reply("Whole."))
    events = api.events()
    assert ([event.name for event in events], text_of(events)) == (["delta", "done"], "Whole.")
    assert claude.calls[0].body == claude.calls[1].body
    assert [(call.round, bool(call.error)) for call in ModelCall.objects.order_by("number")] == [
        (1, True),
        (1, False),
    ]
    assert not ToolCall.objects.exists()


@pytest.mark.parametrize(
    ("fault", "code"),
    [(ErrorEvent(), "overloaded"), (Cut(), "upstream"), (CleanClose(), "upstream"), (Stall(), "timeout")],
    ids=lambda value: type(value).__name__,
)
def test_a_failure_after_text_keeps_it_and_is_not_retried(api, claude, settings, fault, code):
    settings.CHAT_STALL_SECONDS = 1.5 if code == "timeout" else 60
    gate = Gate()
    claude.script(Reply(Text("Half an ", gate), fault=fault))
    with api.stream() as events:
        read_until(events, "Half an")
        gate.open()
        (error,) = events
    assert (error.name, error.data["code"], error.data["retryable"], len(claude.calls)) == (
        "error",
        code,
        True,
        1,
    )
    assert api.bubbles()[-1] == ("assistant", "Half an ", "failed")
    assert error.data["message"] in page_html(api)
    assert "Try again" in page_html(api)
    assert_goes_on(api, claude)
    assert dialogue(claude.calls[-1])[1] == ("assistant", "Half an ")


def test_a_later_round_is_retried_and_a_retry_is_not_a_round(api, claude, settings):
    settings.CHAT_MAX_TOOL_ROUNDS = 2
    claude.script(
        HttpError(529), Reply("Looking.", ToolUse("list_orders", {})), HttpError(529), Reply("Found.")
    )
    assert api.ask()["answer"] == "Looking.\n\nFound."


@pytest.mark.parametrize(
    ("error", "calls", "code", "retryable"),
    [
        (HttpError(529), 4, "overloaded", True),
        (HttpError(429, retry_after=3600), 1, "rate_limited", True),
        (HttpError(429, code="enforced_spend_limit_reached"), 1, "out_of_service", False),
        *[(HttpError(status), 1, "out_of_service", False) for status in (401, 402, 403, 404)],
        *[(HttpError(status), 1, "upstream", False) for status in (400, 413)],
        (HttpError(529, headers={"x-should-retry": "false"}), 1, "upstream", False),
        (HttpError(400, headers={"x-should-retry": "true"}), 4, "upstream", True),
    ],
)
def test_retries_are_bounded_and_only_for_what_may_clear(api, claude, error, calls, code, retryable):
    claude.always(error)
    ending = api.events()[-1].data
    assert (len(claude.calls), ending["code"], ending["retryable"]) == (calls, code, retryable)
    assert_goes_on(api, claude)


def test_a_long_wait_is_obeyed_and_shown(api, claude):
    claude.script(HttpError(429, retry_after=1), Reply("Whole."))
    assert [event.name for event in api.events()] == ["status", "delta", "done"]
    assert claude.calls[1].started_at - claude.calls[0].started_at >= 1


def test_a_turn_has_one_deadline_that_pings_do_not_reset(api, claude, settings):
    settings.CHAT_TURN_SECONDS = 0.5
    claude.script(Reply(*[Event("ping", {"type": "ping"}), Pause(0.1)] * 1000))
    assert api.events()[-1].data["code"] == "timeout"


def test_customers_see_no_provider_text_and_operators_get_the_cause(api, claude, caplog):
    claude.script(HttpError(401, message="invalid key sk-test-not-a-real-key at provider-host"))
    seen = str(api.events()) + page_html(api)
    assert "provider-host" not in seen
    assert "provider-host" in caplog.text
    assert f"conversation={api.id}" in caplog.text
    assert claude.calls[0].request_id in caplog.text
    assert "sk-test" not in seen + caplog.text + ModelCall.objects.get().error


def test_a_bug_of_ours_ends_the_reply_without_a_traceback(api, claude, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("chat.turns.calling.build_request", lambda *args, **kwargs: 1 / 0)
        (error,) = api.events()
    assert (error.data["code"], "division" in error.data["message"]) == ("internal", False)
    assert_goes_on(api, claude)


CUT_TOOL = ToolUse("get_order", raw_json='{"order_id": "A-10')


@pytest.mark.parametrize(
    ("reply", "text", "state"),
    [
        (Reply("Done.", stop_reason="stop_sequence"), "Done.", "complete"),
        (Reply("Half", CUT_TOOL, stop_reason="max_tokens"), "Half", "truncated"),
        (Reply("Half", stop_reason="model_context_window_exceeded"), "Half", "truncated"),
        (Reply("Bad", ToolUse("list_orders", {}), stop_reason="schema_enforcement_failed"), "", "failed"),
        (Reply("Half", ToolUse("list_orders", {}), stop_reason=None), "Half", "failed"),
        (Reply("Half", stop_reason="something_new"), "Half", "failed"),
        (Reply("Half", stop_reason="tool_use"), "Half", "failed"),
    ],
)
def test_each_stop_reason_ends_the_reply_as_it_should(api, claude, reply, text, state):
    claude.script(reply)
    assert text_of(api.events()) == text
    assert api.bubbles()[-1] == ("assistant", text, state)
    assert ("Try again" in page_html(api)) == (state != "complete")
    assert not ToolCall.objects.exists()
    assert_goes_on(api, claude)


EMPTY = [Reply(), Reply(Thinking("Only this."), Text(" ")), Reply(stop_reason="stop_sequence")]


@pytest.mark.parametrize("empty", EMPTY)
def test_an_empty_answer_is_asked_for_once_more_even_in_the_last_round(api, claude, settings, empty):
    settings.CHAT_MAX_TOOL_ROUNDS = 2
    claude.script(Reply(Thinking("Hm"), "Looking.", ToolUse("list_orders", {})), empty, Reply("Found."))
    assert api.ask()["answer"] == "Looking.\n\nFound."
    assert "no answer" in str(claude.calls[2].body["messages"][-1])
    assert len(blocks(claude.calls[2], "tool_result")) == 1
    assert_goes_on(api, claude)
    assert "no answer" not in str(claude.calls[-1].body["messages"])


def test_a_model_that_is_asked_once_more_can_still_call_tools(api, claude):
    claude.script(Reply(), Reply(Thinking("Hm"), ToolUse("list_orders", {})), Reply("Found."))
    assert api.ask()["answer"] == "Found."
    assert len(blocks(claude.calls[2], "thinking")) == 1


@pytest.mark.parametrize("between", [[], [Reply("Looking.", ToolUse("list_orders", {}))]])
def test_a_second_empty_answer_fails_the_reply(api, claude, between):
    claude.script(Reply(), *between, Reply())
    assert api.ask()["error"]["code"] == "no_answer"
    assert len(claude.calls) == 2 + len(between)
    assert "Try again" in page_html(api)
    assert_goes_on(api, claude)


def test_a_paused_turn_goes_back_unchanged_and_counts_as_a_round(api, claude, settings):
    settings.CHAT_MAX_TOOL_ROUNDS = 2
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "x"}}
    claude.always(Reply("Searching.", Block(search), stop_reason="pause_turn"))
    assert api.events()[-1].data["code"] == "tool_round_limit"
    resumed = claude.calls[1].body["messages"][-1]
    assert resumed == {"role": "assistant", "content": [{"type": "text", "text": "Searching."}, search]}
    assert_goes_on(api, claude)


def test_a_refusal_is_discarded_and_its_question_leaves_the_history(api, claude):
    claude.script(Reply("Hi."), Reply("Well, first", stop_reason="refusal"))
    api.ask("Hello")
    events = api.events("Something forbidden")
    assert (text_of(events), events[-1].data["state"]) == ("", "refused")
    assert api.bubbles()[-1] == ("assistant", "", "refused")
    assert_goes_on(api, claude)
    assert [text for _, text in dialogue(claude.calls[-1])] == ["Hello", "Hi.", "And now?"]


def test_try_again_answers_the_same_question_in_a_new_bubble(api, claude, transport):
    claude.script(Reply("Half", fault=CleanClose()), Reply("Whole."))
    api.ask("Question")
    page = api.page(transport)
    page.act({"action": "retry"})
    page.wait_for('data-state="complete"')
    assert api.bubbles()[1:] == [("assistant", "Half", "failed"), ("assistant", "Whole.", "complete")]
    assert dialogue(claude.calls[1]) == [("user", "Question")]
    assert api.http.post(api.path("retry/")).status_code == 409


def test_thinking_that_is_refused_is_stripped_and_the_call_repeated(api, claude):
    unbound = HttpError(400, message="block is bound to a different conversation")
    claude.script(Reply(Thinking("Hm"), ToolUse("list_orders", {})), unbound, Reply("Whole."))
    assert api.ask()["answer"] == "Whole."
    assert [len(blocks(call, "thinking")) for call in claude.calls] == [0, 1, 0]


def test_a_question_whose_first_reply_failed_does_not_get_every_later_one_refused(api, claude):
    claude.script(HttpError(400))
    claude.always(lambda body: Reply(stop_reason="refusal") if "forbidden" in str(body) else Reply("Hi."))
    api.ask("Something forbidden")
    assert [api.ask()["state"] for _ in range(2)] == ["refused", "complete"]


def test_a_call_that_never_ran_stays_out_of_history_even_if_it_reuses_an_id(api, claude):
    claude.always(Reply(ToolUse("list_orders", {}, id="call_0")))
    assert api.ask()["error"]["code"] == "tool_round_limit"
    assert_goes_on(api, claude)


def test_half_an_emoji_in_any_field_of_a_block_can_be_stored(api, claude):
    block = {"type": "text", "text": "Cited.", "citations": [{"cited_text": "\ud83d"}]}
    opening = {"type": "content_block_start", "index": 0, "content_block": block}
    claude.script(Reply(Event("content_block_start", opening)))
    assert api.ask()["answer"] == "Cited."
