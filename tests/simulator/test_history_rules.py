import pytest

from chat.simulator import Reply, Thinking, ToolUse

from .helpers import assert_refused, assistant, request, result, send, text, tool, use, user

HI = user("Hi")
ROUND = [HI, assistant(use()), user(result())]
TWO_CALLS = [HI, assistant(use("t1"), use("t2"))]
ELSEWHERE = "bound to a different conversation"

# A history that keeps the rule, one that breaks it, and words of the refusal.
RULES = {
    "call without result": (ROUND, [HI, assistant(use()), HI], "without a tool_result"),
    "results in two messages": (
        [*TWO_CALLS, user(result("t2"), result("t1"))],
        [*TWO_CALLS, user(result("t1")), user(result("t2"))],
        "without a tool_result",
    ),
    "old breach": (
        [*ROUND, assistant("Ok"), HI],
        [*ROUND[:2], HI, assistant("Ok"), HI],
        "without a tool_result",
    ),
    "text before result": (
        [*ROUND[:2], user(result(), "And?")],
        [*ROUND[:2], user("And?", result())],
        "first",
    ),
    "result without call": (ROUND, [HI, assistant("Ok"), user(result())], "without a tool_use"),
    "doubled result": (ROUND, [*ROUND[:2], user(result(), result())], "single tool_result"),
    "reused id": ([*ROUND, assistant(use("t2")), user(result("t2"))], ROUND + ROUND[1:], "unique"),
    "silent error": (
        [*ROUND[:2], user(result(is_error=True))],
        [*ROUND[:2], user(result(content="", is_error=True))],
        "is_error",
    ),
    "input not an object": (ROUND, [HI, assistant(use(input="{")), user(result())], "input"),
    "dumped nulls": (ROUND, [HI, assistant(use(caller=None)), user(result())], "caller"),
    "extra field": (
        [user(text("Hi", citations=None))],
        [user(text("Hi", parsed_output=None))],
        "Extra inputs",
    ),
    "call from the user": (ROUND, [user(use()), user(result())], "not allowed in user"),
    "empty text": ([HI], [user("Hi", "")], "non-whitespace"),
    "blank text": ([HI, assistant("Ok"), HI], [HI, assistant(" \n"), HI], "non-whitespace"),
    "empty message": ([HI, assistant({"type": "novel"}), HI], [HI, assistant(), HI], "non-empty"),
    "no messages": ([HI], [], "at least one"),
    "system role": ([{"role": "user", "content": "Hi"}], [{"role": "system", "content": "Hi"}], "role"),
    "assistant first": ([HI, HI], [assistant("Ok"), HI], "first message"),
    "assistant last": ([HI, assistant("A"), assistant("B"), HI], [HI, assistant("A")], "end with a user"),
}


@pytest.mark.parametrize(("kept", "broken", "words"), RULES.values(), ids=RULES)
def test_a_history_is_refused_only_when_it_breaks_the_rule(sim, sdk, kept, broken, words):
    assert send(sdk, request(messages=kept))["type"] == "message"
    assert_refused(sim, sdk, request(messages=broken), words)


def test_only_a_paused_reply_sent_back_unchanged_may_come_last(sim, sdk):
    sim.script(Reply("Searching", stop_reason="pause_turn"))
    paused = send(sdk, request(HI))["content"]
    assert send(sdk, request(HI, assistant(*paused)))["stop_reason"] == "end_turn"
    assert_refused(sim, sdk, request(HI, assistant("Searching!")), "end with a user")


def add_round(sim, sdk, history):
    sim.script(Reply(Thinking(), ToolUse("get_order", {"a": 1, "b": 2})))
    thinking, call = send(sdk, request(*history))["content"]
    return [*history, assistant(thinking, call), user(result(call["id"]))]


def without_thinking(history, *positions):
    return [
        assistant(*message["content"][1:]) if at in positions else message
        for at, message in enumerate(history)
    ]


@pytest.fixture
def rounds(sim, sdk):
    """Three tool rounds with thinking in messages 1, 3 and 5. The last round is open."""
    history = [HI]
    for _ in range(3):
        history = add_round(sim, sdk, history)
    return history


@pytest.mark.parametrize("dropped", [(), (1,), (1, 3), (1, 3, 5)])
def test_the_oldest_thinking_or_all_of_it_may_be_left_out(sdk, rounds, dropped):
    assert send(sdk, request(*without_thinking(rounds, *dropped)))["type"] == "message"


def test_a_hole_in_the_thinking_is_refused(sim, sdk, rounds):
    assert_refused(sim, sdk, request(*without_thinking(rounds, 3)), ELSEWHERE)


def test_the_newest_thinking_may_go_only_once_its_round_is_closed(sim, sdk, rounds):
    history = without_thinking(rounds, 5)
    assert send(sdk, request(*history, assistant("Done"), HI))["type"] == "message"
    assert_refused(sim, sdk, request(*history), "tool round is open")


def test_thinking_that_was_left_out_must_stay_out(sim, sdk, rounds):
    longer = add_round(sim, sdk, without_thinking(rounds, 1))
    assert send(sdk, request(*longer))["type"] == "message"
    assert_refused(sim, sdk, request(*rounds, *longer[-2:]), ELSEWHERE)


@pytest.mark.parametrize("change", [{"system": "It is Monday"}, {"tools": [tool(description="Reworded")]}])
def test_a_changed_prompt_breaks_signatures_until_thinking_is_stripped(sim, sdk, rounds, change):
    assert_refused(sim, sdk, request(*rounds, **change), ELSEWHERE)
    assert send(sdk, request(*without_thinking(rounds, 1, 3, 5), **change))["type"] == "message"


def test_a_redacted_or_trimmed_history_breaks_signatures(sim, sdk, rounds):
    assert_refused(sim, sdk, request(user("[redacted]"), *rounds[1:]), ELSEWHERE)
    assert_refused(sim, sdk, request(HI, *rounds[3:]), ELSEWHERE)


def test_key_order_marks_choice_model_and_effort_leave_signatures_whole(sdk, rounds):
    rounds[0] = user(text("Hi", cache_control={"type": "ephemeral"}))
    rounds[1]["content"][1]["input"] = {"b": 2, "a": 1}
    options = {
        "model": "claude-opus-5-5",
        "tool_choice": {"type": "none"},
        "output_config": {"effort": "low"},
    }
    assert send(sdk, request(*rounds, **options))["type"] == "message"


@pytest.mark.parametrize("change", [{"thinking": "Edited"}, {"signature": ""}])
def test_modified_thinking_is_refused(sim, sdk, rounds, change):
    rounds[5]["content"][0] |= change
    assert_refused(sim, sdk, request(*rounds), "cannot be modified")


def test_a_message_may_not_end_in_thinking(sim, sdk, rounds):
    thinking = rounds[1]["content"][0]
    assert send(sdk, request(HI, assistant(thinking, "Ok"), HI))["type"] == "message"
    assert_refused(sim, sdk, request(HI, assistant(thinking), HI), "final block")
