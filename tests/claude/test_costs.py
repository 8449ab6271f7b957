import json
from decimal import Decimal
from itertools import pairwise

import pytest

from chat import limits
from chat.claude import prices
from chat.models import ModelCall
from chat.simulator import Block, ErrorEvent, Gate, HttpError, RawBody, Reply, Text, Thinking, ToolUse
from chat.turns import housekeeping, runner
from tests.support.clients import read_until
from tests.support.waiting import until

USAGE = {
    "input_tokens": 1200,
    "output_tokens": 350,
    "cache_creation_input_tokens": 2000,
    "cache_read_input_tokens": 10_001,
}


def test_a_cost_matches_the_one_worked_out_by_hand(api, claude):
    claude.script(Reply("Hi.", usage=USAGE))
    api.ask()
    # 1200 * 2 + 350 * 10 + 2000 * 2.50 + 10001 * 0.10 = 2400 + 3500 + 5000 + 1000.1 millionths of a dollar.
    assert ModelCall.objects.values_list("cost", "estimated").get() == (Decimal("0.0119001"), False)
    assert limits.shop_spend() == Decimal("0.0119001")


def test_an_hours_cache_and_web_searches_cost_more(api, claude, settings):
    settings.CHAT_REQUEST_OPTIONS = {"cache_control": {"ttl": "1h"}}
    claude.script(Reply("Hi.", usage={**USAGE, "server_tool_use": {"web_search_requests": 2}}))
    api.ask()
    # The write costs 2000 * 4 instead of 2000 * 2.50, and a search one cent.
    assert ModelCall.objects.get().cost == Decimal("0.0119001") + Decimal("0.003") + Decimal("0.02")


def test_a_long_prompt_is_dearer_where_the_table_says_so():
    usage = dict.fromkeys(USAGE, 0)
    costs = [prices.cost("claude-haiku-5-5", {**usage, "input_tokens": size}) for size in (100_000, 100_010)]
    assert costs == [Decimal("0.01"), Decimal("0.050005")]


def test_settings_extend_and_override_the_table(settings):
    settings.CHAT_PRICES = (
        '{"claude-sonnet-5-5": {"input": 1, "output": 0, "cache_write": 0, "cache_read": 0.1}}'
    )
    assert prices.cost("claude-sonnet-5-5", USAGE) == Decimal("0.0022001")


def test_a_stopped_call_is_estimated_and_counted(api, claude):
    claude.script(Reply(Text("x" * 300, Gate()), usage=USAGE))
    with api.stream() as events:
        read_until(events, "x" * 300)
        api.stop()
        list(events)
    call = ModelCall.objects.get()
    assert (call.estimated, call.input_tokens, call.output_tokens) == (True, 1200, 100)
    assert limits.shop_spend() == call.cost == Decimal("0.0094001")


@pytest.mark.parametrize(("tool", "fee"), [("web_search", Decimal("0.01")), ("web_fetch", 0)])
def test_a_stopped_call_pays_for_its_server_tools(api, claude, tool, fee):
    use = Block({"type": "server_tool_use", "id": "srvtoolu_1", "name": tool, "input": {}})
    result = Block({"type": f"{tool}_tool_result", "tool_use_id": "srvtoolu_1", "content": "x" * 60_000})
    claude.script(Reply(use, result, Text("Found", Gate()), usage=USAGE))
    with api.stream() as events:
        read_until(events, "Found")
        api.stop()
        list(events)
    call = ModelCall.objects.values("model", "cost", *USAGE).get()
    assert call["input_tokens"] == pytest.approx(1200 + 20_000, abs=50)
    assert limits.shop_spend() == call["cost"] == prices.cost(call["model"], call) + fee


@pytest.mark.parametrize(
    "body",
    ["", "data: {", "data: nonsense\n\n", 'data: {"type": "error", "error": {"type": "api_error"}}\n\n'],
)
def test_a_call_that_was_accepted_and_broke_at_once_costs_its_prompt(api, claude, quick_retries, body):
    claude.script(RawBody(body, "text/event-stream"), Reply("Hi."))
    api.ask()
    broken = ModelCall.objects.get(estimated=True)
    assert broken.cost == broken.input_tokens * Decimal("0.000002") > 0


def test_a_call_stopped_before_its_first_byte_still_costs_its_prompt(api, claude):
    claude.script(Reply("Never", delay=600))
    api.send_async()
    until(lambda: claude.calls)
    api.stop()
    until(lambda: not runner.runs)
    assert ModelCall.objects.get(estimated=True).cost > 0


def test_a_failed_call_costs_what_it_used_and_one_turned_away_nothing(api, claude, quick_retries):
    claude.script(HttpError(529), Reply(Thinking("Hm"), fault=ErrorEvent()), Reply("Hi."))
    api.ask()
    calls = list(ModelCall.objects.order_by("number"))
    assert [(call.cost > 0, call.estimated) for call in calls] == [(False, True), (True, True), (True, False)]
    assert limits.shop_spend() == sum(call.cost for call in calls)


def test_a_running_call_is_booked_as_it_goes_and_only_once(api, claude, server):
    gate = Gate()
    claude.script(Reply(Text("So far", gate), usage=USAGE))
    with api.stream() as events:
        read_until(events, "So far")
        for _ in range(2):
            server.run(housekeeping.save_running())
        assert 0 < limits.shop_spend() == ModelCall.objects.get(estimated=True).cost
        gate.open()
        list(events)
    assert limits.shop_spend() == Decimal("0.0119001")


def test_ten_turns_with_lookups_cost_at_most_a_third_of_their_uncached_input(api, claude):
    for number in range(10):
        arguments = {"status": "shipped", "product": "shoes", "offset": 0}
        claude.script(Reply(Thinking("Hm"), ToolUse("list_orders", arguments)), Reply(f"Answer {number}."))
        api.ask(f"Question {number}")

    openings = [call.body for call in claude.calls[::2]]
    for earlier, later in pairwise(openings):
        prefix = {**later, "messages": later["messages"][: len(earlier["messages"])]}
        assert json.dumps(prefix) == json.dumps(earlier)
    assert b'{"status":"shipped","product":"shoes","offset":0}' in claude.calls[-2].raw.replace(b" ", b"")

    calls = ModelCall.objects.all()
    paid = sum(call.cost - call.output_tokens * Decimal("0.00001") for call in calls)
    tokens = sum(
        call.input_tokens + call.cache_creation_input_tokens + call.cache_read_input_tokens for call in calls
    )
    print(f"share of the uncached cost: {paid / (tokens * Decimal('0.000002')):.3f}")
    assert paid <= tokens * Decimal("0.000002") / 3


def test_customers_share_the_cached_prompt_and_caching_can_be_turned_off(
    api, claude, script_for, omar, settings
):
    claude.always(Reply("Hi."))
    api.ask("One")
    assert script_for(omar).ask("Two")["usage"]["cache_read_input_tokens"] > 512
    settings.CHAT_REQUEST_OPTIONS = '{"cache_control": null}'
    api.ask()
    assert b"cache_control" not in claude.calls[-1].raw
