import json

import pytest
from django.utils import timezone

from chat.models import Message, ModelCall, ToolCall
from chat.simulator import Block, Event, Reply, Thinking, ToolUse
from tests.support.requests import blocks, tool_results

LOOKUP = ("get_order", {"order_id": "A-1042"})


def test_the_tools_result_reaches_the_answer(api, claude):
    def answer_from_the_result(body):
        order = json.loads(body["messages"][-1]["content"][0]["content"])["order"]
        return Reply(f"It is {order['status']}: {order['shipments'][0]['tracking_number']}")

    claude.script(Reply(ToolUse(*LOOKUP)), answer_from_the_result)
    assert api.ask("Where is my parcel?")["answer"] == "It is shipped: 1Z999AA10123456784"


@pytest.mark.parametrize("interleave", [False, True])
def test_several_calls_in_one_round_go_back_in_one_message(api, claude, interleave):
    asked = ToolUse(*LOOKUP, id="one"), ToolUse("list_orders", {"product": "shoes"}, id="two")
    claude.script(Reply("Checking.", *asked, interleave=interleave), Reply("Done."))
    api.ask()
    results = claude.calls[1].body["messages"][-1]["content"]
    assert [(result["tool_use_id"], result["is_error"]) for result in results] == [
        ("one", False),
        ("two", False),
    ]
    assert [block["input"] for block in blocks(claude.calls[1], "tool_use")] == [
        LOOKUP[1],
        {"product": "shoes"},
    ]


def test_a_model_that_insists_on_a_failing_tool_is_called_exactly_5_times(api, claude):
    claude.always(lambda body: Reply(ToolUse("get_order", {"order_id": "Z-1"})))
    error = api.events()[-1]
    assert (error.name, error.data["code"]) == ("error", "tool_round_limit")
    assert "stopped after 5 tool rounds" in error.data["message"]
    assert [call.body.get("tool_choice") for call in claude.calls] == [None] * 4 + [{"type": "none"}]
    assert claude.calls[4].body["tools"] == claude.calls[0].body["tools"]
    assert ToolCall.objects.count() == 4
    claude.script(Reply("Fine."))
    assert api.ask()["answer"] == "Fine."


def test_an_answer_that_vanished_before_a_tool_call_is_written_after_it(api, claude):
    early = Reply("It has shipped. It went by UPS. It comes on Friday.", ToolUse(*LOOKUP))
    claude.script(early, Reply(), Reply("It comes on Friday."))
    assert api.ask()["answer"] == "It comes on Friday."
    assert "Call tools first" in claude.calls[0].body["system"][0]["text"]


def test_the_last_round_can_still_answer(api, claude, settings):
    settings.CHAT_MAX_TOOL_ROUNDS = "2"
    claude.script(Reply(ToolUse(*LOOKUP)), Reply("Just in time."))
    assert api.ask()["state"] == "complete"
    assert claude.calls[1].body["tool_choice"] == {"type": "none"}


@pytest.mark.parametrize("raw", ['{"order_id": "A-10', "[1]", '{"order_id": NaN}', "[" * 5000], ids=len)
def test_unreadable_arguments_go_back_as_an_error(api, claude, raw):
    claude.script(Reply(ToolUse("list_orders", raw_json=raw)), Reply("Sorry."))
    assert api.ask()["answer"] == "Sorry."
    assert tool_results(claude.calls[1])[0][0] is True
    assert ToolCall.objects.values_list("input", "outcome").get() == (raw, "invalid")


def test_a_server_that_reuses_tool_ids_spoils_nothing(api, claude):
    for _ in range(2):
        claude.script(
            Reply(ToolUse(*LOOKUP, id="call_0"), ToolUse("no such!", {}, id="call_0")), Reply("Fine.")
        )
        assert api.ask()["answer"] == "Fine."
    assert len({block["id"] for block in blocks(claude.calls[-1], "tool_use")}) == 4


def test_thinking_goes_back_within_its_turn_only_and_is_never_shown(api, claude):
    claude.script(Reply(Thinking("Private."), ToolUse(*LOOKUP)), Reply(Thinking(), "Shipped."))
    assert api.ask()["answer"] == "Shipped."
    api.ask()
    assert [len(blocks(call, "thinking")) for call in claude.calls] == [0, 1, 0]
    assert Message.objects.filter(role="assistant").first().content[0]["content"][0]["thinking"] == "Private."
    assert "Private." not in api.http.get(f"/c/{api.id}/").text


def test_unknown_events_are_passed_over_and_unknown_blocks_kept(api, claude):
    novel = {"type": "hologram", "data": {"b": 1, "a": 2}}
    claude.script(
        Reply(Event("ping", {"type": "ping"}), Event("novel", {"type": "novel"}), Block(novel), "Hi.")
    )
    assert api.ask()["answer"] == "Hi."
    assert Message.objects.last().content == [
        {"role": "assistant", "content": [novel, {"type": "text", "text": "Hi."}]}
    ]


def test_each_call_is_stored(api, dana, claude):
    claude.script(Reply(ToolUse(*LOOKUP), delay=0.05), Reply("Shipped."))
    api.ask()
    for stored, sent in zip(ModelCall.objects.order_by("number"), claude.calls, strict=True):
        assert (stored.model, stored.request_id) == ("claude-sonnet-5-5", sent.request_id)
        assert {name: getattr(stored, name) for name in sent.usage} == sent.usage
    first, second = ModelCall.objects.order_by("number")
    assert 40 <= first.first_token_ms <= first.duration_ms
    assert (first.stop_reason, second.stop_reason) == ("tool_use", "end_turn")
    call = ToolCall.objects.get()
    assert (call.customer, call.name, call.input, call.outcome) == (dana, *LOOKUP, "ok")
    assert call.result == blocks(claude.calls[1], "tool_result")[0]["content"]
    assert call.duration_ms is not None


def test_every_customer_gets_the_same_prompt_and_the_date_goes_with_the_message(
    api, script_for, omar, claude
):
    before = timezone.localdate()
    api.ask()
    script_for(omar).ask()
    first, second = (call.body for call in claude.calls)
    assert (first["system"], first["tools"]) == (second["system"], second["tools"])
    assert any(
        str(day) in first["messages"][0]["content"][0]["text"] for day in (before, timezone.localdate())
    )
    assert (first["max_tokens"], first["output_config"]) == (4096, {"effort": "low"})
    assert claude.calls[0].headers["Authorization"] == "Bearer sk-test-not-a-real-key"


@pytest.mark.parametrize("ending", ["/", "/v1", "/v1/"])
def test_the_base_url_works_however_it_ends(api, claude, monkeypatch, ending):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", claude.url + ending)
    assert api.ask()["state"] == "complete"


def test_the_process_has_one_client(api):
    from chat.claude.client import client

    api.ask()
    api.ask()
    assert client.cache_info().misses == 1


def test_staff_can_see_all_of_it_in_the_admin(api, claude, sam, script_for):
    claude.script(Reply(ToolUse(*LOOKUP)), Reply("It has shipped."))
    api.ask()
    admin = script_for(sam).http
    for page, shown in {
        f"conversation/{api.id}/change/": "It has shipped.",
        "modelcall/": claude.calls[0].request_id,
        f"toolcall/{ToolCall.objects.get().pk}/change/": "1Z999AA10123456784",
        "order/": "A-1042",
    }.items():
        assert shown in admin.get(f"/admin/chat/{page}", follow_redirects=True).text, page
