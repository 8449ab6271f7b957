import itertools
import json

import anthropic
import pytest

from chat.simulator import (
    Block,
    CleanClose,
    Cut,
    ErrorEvent,
    Event,
    Gate,
    Pause,
    Reply,
    Stall,
    Text,
    Thinking,
    ToolUse,
)

from .helpers import events, request, wait_until, wire


def kinds(received):
    return [event["type"].removeprefix("content_block_") for event in received]


def test_text_streams_word_by_word_and_the_call_is_recorded(sim, sdk):
    sim.script(Reply("It has shipped."))
    with sdk.messages.stream(**request()) as stream:
        assert list(stream.text_stream) == ["It ", "has ", "shipped."]
        message = stream.get_final_message()
    (call,) = sim.calls
    assert (message.stop_reason, message.usage.output_tokens) == ("end_turn", 4)
    assert (call.status, call.deltas_sent, call.finished, call.cut_off) == (200, 3, True, False)
    assert call.request_id == stream.request_id
    assert call.body == json.loads(call.raw) == request(stream=True)
    assert call.headers["Authorization"] == "Bearer test"
    assert call.usage == message.usage.to_dict()
    assert sim.open_streams == 0


def test_streamed_and_whole_replies_hold_the_same_content(sim, sdk):
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "tea"}}
    sim.always(
        Reply(Thinking("Let me see"), "Looking.", Block(search), ToolUse("get_order", {"order_id": "A-1"}))
    )
    with sdk.messages.stream(**request()) as stream:
        streamed = stream.get_final_message()
    whole = sdk.messages.create(**request())
    for message in (streamed, whole):
        thinking, words, server_call, call = message.content
        assert (thinking.thinking, words.text) == ("Let me see", "Looking.")
        assert (server_call.input, call.input) == ({"query": "tea"}, {"order_id": "A-1"})
        assert message.stop_reason == "tool_use"
    assert streamed.content[3].id != whole.content[3].id


def test_broken_tool_json_arrives_in_fragments(sim, sdk):
    sim.script(Reply(ToolUse("get_order", raw_json='{"order_id": "A-10'), stop_reason="max_tokens"))
    fragments = [
        event["delta"]["partial_json"] for event in events(sdk) if event["type"] == "content_block_delta"
    ]
    assert len(fragments) > 2
    assert "".join(fragments) == '{"order_id": "A-10'


def test_awkward_characters_are_sent_exactly(sim, sdk):
    deltas = ["\ud83d", "\ude00", "\0", "a\u2028b\u0085", "\r"]
    sim.always(Reply(Text(*deltas)))
    assert [
        event["delta"]["text"] for event in events(sdk) if event["type"] == "content_block_delta"
    ] == deltas
    assert "a\u2028b\u0085".encode() in wire(sdk)


def test_raw_events_and_unknown_blocks_keep_their_place(sim, sdk):
    sim.script(
        Reply(Event("ping"), Block({"type": "novel"}), Event("news", {"type": "news"}), stop_reason=None)
    )
    received = events(sdk)
    assert kinds(received) == [
        "message_start",
        "ping",
        "start",
        "stop",
        "news",
        "message_delta",
        "message_stop",
    ]
    assert received[-2]["delta"]["stop_reason"] is None


def test_interleaved_blocks_are_open_together(sim, sdk):
    sim.script(Reply("a b", "c d", interleave=True))
    received = events(sdk)[1:-2]
    assert kinds(received) == ["start"] * 2 + ["delta"] * 4 + ["stop"] * 2
    assert [event["index"] for event in received] == [0, 1] * 4


def test_usage_and_container_can_be_scripted(sim, sdk):
    sim.script(Reply("Hi", usage={"input_tokens": 70, "output_tokens": 9}, container="container_1"))
    start, *_, end, _ = events(sdk)
    assert (start["message"]["usage"]["input_tokens"], start["message"]["usage"]["output_tokens"]) == (70, 1)
    assert (end["usage"]["output_tokens"], end["delta"]["container"]["id"]) == (9, "container_1")


@pytest.mark.parametrize(
    "reply", [Reply("a b c", pace=0.02), Reply("a", delay=0.04), Reply(Text("a", Pause(0.04), "b"))]
)
def test_pace_delay_and_pause_take_their_time(sim, sdk, reply):
    sim.script(reply)
    wire(sdk)
    assert sim.calls[0].ended_at - sim.calls[0].started_at >= 0.039


def test_a_gate_holds_the_stream_and_later_deltas_are_made_after_it(sim, sdk):
    gate, counter = Gate(), itertools.count()
    sim.script(Reply(Text("first", gate, lambda: str(next(counter)))))
    with sdk.messages.stream(**request()) as stream:
        assert next(stream.text_stream) == "first"
        assert gate.reached.wait(5)
        assert (sim.open_streams, next(counter)) == (1, 0)
        gate.open()
        assert list(stream.text_stream) == ["1"]


@pytest.mark.parametrize("http_client", [anthropic.DefaultAsyncHttpxClient, anthropic.DefaultAioHttpClient])
@pytest.mark.parametrize("reply", [Reply("a", Gate()), Reply("a", fault=Stall()), Reply("a b", pace=60)])
async def test_a_client_that_leaves_is_noticed_while_nothing_is_sent(sim, reply, http_client):
    sim.script(reply)
    async with (
        anthropic.AsyncAnthropic(api_key="test", base_url=sim.url, http_client=http_client()) as client,
        client.messages.stream(**request()) as stream,
    ):
        await anext(stream.text_stream)
    wait_until(lambda: sim.open_streams == 0)
    (call,) = sim.calls
    assert (call.cut_off, call.finished, call.deltas_sent) == (True, False, 1)


def test_a_cut_is_a_connection_error_after_the_text(sim, sdk):
    sim.script(Reply("Half", fault=Cut()))
    with sdk.messages.stream(**request()) as stream:
        assert next(stream.text_stream) == "Half"
        with pytest.raises(anthropic.APIConnectionError):
            stream.until_done()
    assert (sim.calls[0].finished, sim.calls[0].cut_off) == (False, False)


@pytest.mark.parametrize(("fault", "ending"), [(CleanClose(), []), (ErrorEvent(), ["error"])])
def test_a_fault_leaves_the_last_block_open(sim, sdk, fault, ending):
    sim.script(Reply("One", "Two", fault=fault))
    assert kinds(events(sdk)) == ["message_start", "start", "delta", "stop", "start", "delta", *ending]


def test_an_error_event_reaches_the_sdk_with_its_type(sim, sdk):
    sim.script(Reply(fault=ErrorEvent()))
    with pytest.raises(anthropic.APIStatusError) as caught:
        list(sdk.messages.create(**request(), stream=True))
    assert (caught.value.status_code, caught.value.type) == (200, "overloaded_error")


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Cut(), anthropic.APIConnectionError),
        (Stall(), anthropic.APITimeoutError),
        (CleanClose(), ValueError),
        (ErrorEvent("rate_limit_error"), anthropic.RateLimitError),
    ],
)
def test_faults_strike_whole_replies_too(sim, sdk, fault, error):
    sim.script(Reply("Half", fault=fault))
    with pytest.raises(error):
        sdk.messages.create(**request(), timeout=0.1 if isinstance(fault, Stall) else 10)
    wait_until(lambda: sim.calls and sim.open_streams == 0)


LONG = "It has shipped. It went by UPS. It comes on Friday."


@pytest.mark.parametrize(
    ("model", "parts", "sent"),
    [
        ("claude-sonnet-5-5", [LONG, ToolUse("get_order", {})], ["thinking", "tool_use"]),
        ("claude-opus-5-5", [LONG, ToolUse("get_order", {})], ["thinking", "tool_use"]),
        ("claude-sonnet-5-5", ["One moment. I will look.", ToolUse("get_order", {})], ["text", "tool_use"]),
        ("claude-sonnet-5-5", [LONG], ["text"]),
        ("claude-sonnet-4-6", [LONG, ToolUse("get_order", {})], ["text", "tool_use"]),
    ],
)
def test_long_text_before_a_tool_call_vanishes_on_newer_models(sim, sdk, model, parts, sent):
    sim.script(Reply(*parts))
    assert [block.type for block in sdk.messages.create(**request(model=model)).content] == sent
