import pytest

from chat.simulator.cache import PromptCache
from chat.simulator.content import Recent

from .helpers import assistant, request, result, send, text, tool, use, user

MARK = {"type": "ephemeral"}
LONG = "word" * 600
SYSTEM = [text(LONG, cache_control=MARK)]


def cached(sdk, *messages, **options):
    """Tokens read, written and paid in full."""
    usage = send(sdk, request(*messages, **{"cache_control": MARK} | options))["usage"]
    return usage["cache_read_input_tokens"], usage["cache_creation_input_tokens"], usage["input_tokens"]


def test_the_next_turn_reads_what_the_last_one_wrote(sim, sdk):
    assert cached(sdk, user(LONG), tools=[]) == (0, 600, 0)
    assert cached(sdk, user(LONG), assistant("four"), user("more"), tools=[]) == (600, 2, 0)


def test_nothing_is_cached_without_a_mark_or_after_the_last_one(sim, sdk):
    assert cached(sdk, user("four"), tools=[], system=LONG, cache_control=None) == (0, 0, 601)
    assert cached(sdk, user("four"), tools=[], system=SYSTEM, cache_control=None) == (0, 600, 1)


def test_the_shortest_cached_prefix_is_512_tokens(sim, sdk):
    assert cached(sdk, user("word" * 511), tools=[]) == (0, 0, 511)
    assert cached(sdk, user("word" * 512), tools=[]) == (0, 512, 0)


@pytest.mark.parametrize(("added", "read"), [(19, 600), (20, 0)])
def test_a_breakpoint_looks_back_over_20_blocks(sim, sdk, added, read):
    cached(sdk, user(LONG), tools=[])
    assert cached(sdk, user(LONG, *["more"] * added), tools=[])[0] == read


@pytest.mark.parametrize("change", [{"tool_choice": {"type": "none"}}, {"output_config": {"effort": "low"}}])
def test_a_changed_choice_or_effort_loses_the_messages_but_not_the_system(sim, sdk, change):
    _, written, _ = cached(sdk, user(LONG), system=SYSTEM)
    assert cached(sdk, user(LONG), system=SYSTEM, **change) == (written - 600, 600, 0)


@pytest.mark.parametrize("change", [{"model": "claude-opus-5-5"}, {"tools": [tool("other")]}])
def test_another_model_or_tool_loses_everything(sim, sdk, change):
    cached(sdk, system=SYSTEM)
    assert cached(sdk, system=SYSTEM, **change)[0] == 0


def test_key_order_matters(sim, sdk):
    def read(arguments):
        return cached(sdk, user(LONG), assistant(use(input=arguments)), user(result()))[0]

    assert read({"a": 1, "b": 2}) == 0
    assert read({"a": 1, "b": 2}) > 600
    assert read({"b": 2, "a": 1}) == 0


def test_an_entry_lives_five_minutes_from_its_last_use():
    cache = PromptCache(clock=iter([0, 299, 598, 899]).__next__)
    body = request(user(LONG), tools=[], cache_control=MARK)
    assert [cache.usage(body)["cache_read_input_tokens"] for _ in range(4)] == [0, 600, 600, 0]


def test_memory_is_bounded():
    recent = Recent()
    for number in range(Recent.LIMIT + 1):
        recent.remember(str(number), number)
    assert (len(recent), "0" in recent) == (Recent.LIMIT, False)
