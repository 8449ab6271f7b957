"""Each option, on the request that the simulator received."""

import json

import pytest
from django.core.checks import run_checks

from chat.models import ToolCall
from chat.simulator import Block, Cut, Gate, HttpError, Reply, Text, ToolUse
from tests.support.clients import read_until

OLDER = {"model": "claude-sonnet-4-6"}
SEARCH = {"type": "web_search_20260209", "name": "web_search", "max_uses": 2}
MCP = {"name": "stock", "url": "https://mcp.example.com/", "authorization_token": "mcp-secret"}


@pytest.fixture
def configure(settings):
    def configure(**options):
        # As text, the way an environment variable gives it.
        settings.CHAT_REQUEST_OPTIONS = json.dumps(options)
        assert run_checks(tags=["chat"]) == []

    return configure


@pytest.mark.parametrize(
    "options",
    [
        {"model": "claude-opus-5-5", "max_tokens": 900},
        {"stop_sequences": ["END"]},
        {"thinking": {"type": "adaptive", "display": "summarized"}},
        {**OLDER, "thinking": {"type": "enabled", "budget_tokens": 2000}},
        {"output_config": {"effort": "high"}},
        {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}},
        {"service_tier": "standard_only"},
        {"cache_control": {"type": "ephemeral", "ttl": "1h"}},
        {"model": "local-model", "temperature": 0.0, "top_p": 0.9, "top_k": 40},
    ],
    ids=",".join,
)
def test_an_option_reaches_the_request(api, claude, configure, settings, options):
    settings.CHAT_PRICES = '{"local-model": {"input": 0, "output": 0}}'
    configure(**options)
    assert api.ask()["state"] == "complete"
    assert {name: claude.calls[0].body[name] for name in options} == options


def test_the_common_options_have_settings_of_their_own(api, claude, settings):
    settings.CHAT_MODEL, settings.CHAT_MAX_TOKENS, settings.CHAT_EFFORT = "claude-opus-5-5", "700", "medium"
    api.ask()
    body = claude.calls[0].body
    assert (body["model"], body["max_tokens"], body["output_config"]) == (
        "claude-opus-5-5",
        700,
        {"effort": "medium"},
    )


def test_a_model_that_takes_no_effort_is_sent_none(api, claude, configure):
    configure(model="claude-haiku-4-5-20251001")
    assert api.ask()["state"] == "complete"
    assert "output_config" not in claude.calls[0].body


def test_the_shops_instructions_are_joined_to_ours(api, claude, configure, settings):
    settings.CHAT_INSTRUCTIONS = "Be {brief}."
    configure(system=[{"type": "text", "text": "Sign off as Ola."}])
    api.ask()
    system = claude.calls[0].body["system"][0]["text"]
    assert system.startswith("You are the support assistant")
    assert system.endswith("Be {brief}.\n\nSign off as Ola.")


def test_a_forced_tool_is_forced_in_the_first_round_only(api, claude, configure, settings):
    settings.CHAT_MAX_TOOL_ROUNDS = 3
    forced = {"type": "tool", "name": "list_orders", "disable_parallel_tool_use": True}
    configure(**OLDER, tool_choice=forced)
    claude.always(Reply(ToolUse("list_orders", {})))
    api.ask()
    assert [call.body["tool_choice"] for call in claude.calls] == [
        forced,
        {"type": "auto", "disable_parallel_tool_use": True},
        {"type": "none"},
    ]


def test_the_user_id_is_opaque_stable_and_keyed(api, claude, script_for, omar, settings):
    from chat.claude.request import side_request

    claude.always(Reply("Hi."))
    for script in (api, api, script_for(omar)):
        script.ask()
    first, again, other = (call.body["metadata"]["user_id"] for call in claude.calls)
    assert first == again != other
    assert len(bytes.fromhex(first)) == 16
    settings.SECRET_KEY = "another key"
    assert side_request("m", 1, "s", "p", omar.pk, None)["metadata"]["user_id"] != other


@pytest.mark.parametrize("skills", [None, [{"type": "anthropic", "skill_id": "xlsx"}]])
def test_a_container_is_reused_within_its_conversation_only(api, claude, configure, script_for, omar, skills):
    configure(**({"container": {"skills": skills}} if skills else {}))
    claude.script(Reply(ToolUse("list_orders", {}), container="container_1"))
    claude.always(Reply("Hi."))
    api.ask()
    api.ask()
    script_for(omar).ask()
    api.new_conversation()
    api.ask()
    fresh = skills and {"skills": skills}
    kept = {"skills": skills, "id": "container_1"} if skills else "container_1"
    assert [call.body.get("container") for call in claude.calls] == [fresh, kept, kept, fresh, fresh]


def test_an_expired_container_is_given_up(api, claude):
    claude.script(Reply("Hi.", container="container_1"), HttpError(404, message="Container not found"))
    claude.always(Reply("Hi."))
    assert [api.ask()["state"] for _ in range(3)] == ["complete"] * 3
    assert [call.body.get("container") for call in claude.calls] == [None, "container_1", None, None]


def test_server_and_mcp_tools_are_offered_and_their_calls_logged(api, dana, claude, configure):
    configure(tools=[SEARCH], mcp_servers=[MCP])
    claude.script(
        Reply(
            "Searching.",
            Block(
                {
                    "type": "server_tool_use",
                    "id": "srvtoolu_1",
                    "name": "web_search",
                    "input": {"query": "ups"},
                }
            ),
            Block({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}),
            Block(
                {
                    "type": "mcp_tool_use",
                    "id": "mcptoolu_1",
                    "name": "count",
                    "server_name": "stock",
                    "input": {},
                }
            ),
            Block(
                {"type": "mcp_tool_result", "tool_use_id": "mcptoolu_1", "is_error": True, "content": "Down"}
            ),
            "Nothing.",
        )
    )
    assert api.ask()["answer"] == "Searching.\n\nNothing."
    call = claude.calls[0]
    assert call.body["tools"][-2:] == [SEARCH, {"type": "mcp_toolset", "mcp_server_name": "stock"}]
    assert call.body["mcp_servers"] == [{"type": "url", **MCP}]
    assert call.headers["anthropic-beta"] == "mcp-client-2026-11-21"
    logged = ToolCall.objects.filter(customer=dana).order_by("pk")
    assert list(logged.values_list("name", "ran_by", "input", "outcome", "result")) == [
        ("web_search", "Anthropic", {"query": "ups"}, "ok", "[]"),
        ("count", "MCP server stock", {}, "error", '"Down"'),
    ]
    configure()
    assert api.ask()["state"] == "complete"


def test_a_server_tool_of_a_call_that_was_retried_is_logged_too(api, claude, quick_retries):
    started = Block({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}})
    claude.script(Reply(started, fault=Cut()), Reply("Hi."))
    api.ask()
    assert ToolCall.objects.get().outcome == "interrupted"


def test_an_mcp_token_stays_out_of_the_log(api, claude, configure, caplog):
    configure(mcp_servers=[MCP])
    claude.script(HttpError(400, message="bad token mcp-secret"))
    api.ask()
    assert "bad token [key]" in caplog.text


def test_the_fallback_takes_over_when_the_main_model_stays_overloaded(api, claude, settings, quick_retries):
    settings.CHAT_FALLBACK_MODEL = "claude-haiku-4-5"
    claude.script(
        HttpError(529), HttpError(529), Reply(ToolUse("list_orders", {})), Reply("Hi."), Reply("Back.")
    )
    assert [api.ask()["answer"] for _ in range(2)] == ["Hi.", "Back."]
    main, fallback = "claude-sonnet-5-5", "claude-haiku-4-5"
    assert [call.body["model"] for call in claude.calls] == [main, main, fallback, fallback, main]


def test_the_fallback_never_continues_a_reply_that_showed_text(api, claude, settings):
    from chat.simulator import ErrorEvent

    settings.CHAT_FALLBACK_MODEL = "claude-haiku-4-5"
    gate = Gate()
    claude.script(Reply(Text("Half", gate), fault=ErrorEvent()))
    with api.stream() as events:
        read_until(events, "Half")
        gate.open()
        assert next(events).name == "error"
    assert len(claude.calls) == 1


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"CHAT_MODLE": "x"}, "Did you mean CHAT_MODEL?"),
        ({"CHAT_EFFORT": "extreme"}, "'low'"),
        ({"CHAT_MODEL": "claude-sonet-5-5"}, "Did you mean claude-sonnet-5-5?"),
        ({"CHAT_FALLBACK_MODEL": "unpriced"}, "CHAT_PRICES"),
        ({"CHAT_SIDE_MODEL": "unpriced"}, "CHAT_PRICES"),
        ({"CHAT_PRICES": '{"m": {"input": 1}}'}, "CHAT_PRICES.m.output"),
        ({"CHAT_FALLBACK_MODEL": "claude-haiku-4-5", "CHAT_EFFORT": "low"}, "Remove CHAT_EFFORT"),
        ({"CHAT_REQUEST_OPTIONS": "{oops"}, "CHAT_REQUEST_OPTIONS"),
        ({"service_teir": "auto"}, "Did you mean service_tier?"),
        ({"service_tier": "priority"}, "'standard_only'"),
        ({"tool_choice": {"disable_paralel_tool_use": True}}, "Did you mean disable_parallel_tool_use?"),
        ({"effort": "low"}, "CHAT_EFFORT"),
        ({"metadata": {"user_id": "x"}}, "sets this itself"),
        ({"temperature": 0}, "rejects temperature"),
        ({"thinking": {"type": "disabled"}}, "set CHAT_EFFORT"),
        ({"tool_choice": {"type": "any"}}, 'Use the type "auto"'),
        ({**OLDER, "tool_choice": {"type": "tool", "name": "get_ordr"}}, "get_order"),
        ({**OLDER, "thinking": {"type": "enabled", "budget_tokens": 5000}}, "Raise CHAT_MAX_TOKENS"),
        ({"model": "claude-haiku-4-5", "thinking": {"type": "adaptive"}}, "budget_tokens"),
        ({"container": "container_1"}, "shared by all customers"),
        ({"tools": [SEARCH, SEARCH]}, "Keep one"),
        ({"tools": [{"type": SEARCH["type"]}]}, "tools.0.name: Field required"),
        ({"tools": [{**SEARCH, "name": "search"}]}, "should be 'web_search'"),
        ({"tools": [{**SEARCH, "type": "web_serch_20250305"}]}, "Did you mean web_search_20250305?"),
        ({"tools": [{**SEARCH, "max_use": 1}]}, "tools.0.max_use: there is no such option"),
        ({"tools": [{**SEARCH, "max_uses": "1"}]}, "tools.0.max_uses"),
        ({"tools": [{**SEARCH, "allowed_domains": "ups.com"}]}, "tools.0.allowed_domains"),
        ({"tools": [{**SEARCH, "allowed_domains": ["a.com"], "blocked_domains": ["b.com"]}]}, "Keep one"),
        ({"tools": [{**SEARCH, "user_location": {"type": "approximate", "town": "x"}}]}, "location.town"),
        *(
            ({"tools": [{"type": kind}]}, "the client has to run")
            for kind in (
                *("bash_20250124", "text_editor_20250728", "computer_20250124", "memory_20250818"),
                *("browser_toolset_20260801", "wait_20261101"),
            )
        ),
        ({"container": {"skills": [{"type": "anthropic"}]}}, "skills.0.skill_id"),
        ({"betas": ["b"], "context_management": {"edits": [{"type": "clear"}]}}, "context_management"),
        ({"tools": [{"type": "custom", "name": "x"}]}, "tools.0.type"),
        ({"mcp_servers": [{**MCP, "url": "http://intranet/"}]}, "https"),
        ({"speed": "fast"}, "CHAT_PRICES"),
    ],
    ids=str,
)
def test_a_bad_option_fails_the_check_with_its_cure(settings, given, words):
    for name, value in (given if next(iter(given)).isupper() else {"CHAT_REQUEST_OPTIONS": given}).items():
        setattr(settings, name, value)
    (error,) = run_checks(tags=["chat"])
    assert words in f"{error.msg} {error.hint}"


def test_every_kind_of_server_tool_passes_the_check(configure):
    configure(
        mcp_servers=[MCP],
        tools=[
            {
                **SEARCH,
                "allowed_domains": ["ups.com"],
                "user_location": {"type": "approximate", "city": "Rio"},
            },
            {"type": "web_fetch_20250910", "name": "web_fetch", "citations": {"enabled": True}},
            {"type": "code_execution_20250825", "name": "code_execution"},
            {"type": "tool_search_tool_regex", "name": "tool_search_tool_regex"},
            {"type": "advisor_20260301", "name": "advisor", "model": "claude-opus-5-5"},
            {"type": "mcp_toolset", "mcp_server_name": "stock", "configs": {"count": {"enabled": False}}},
        ],
    )


def test_the_side_model_needs_its_own_price_for_a_region_but_not_for_speed(settings, configure):
    settings.CHAT_SIDE_MODEL = "claude-haiku-5-5"
    settings.CHAT_PRICES = {"claude-sonnet-5-5": {"input": 2.2, "output": 11}}
    configure(speed="fast")
    settings.CHAT_REQUEST_OPTIONS = {"inference_geo": "us"}
    (error,) = run_checks(tags=["chat"])
    assert "price of claude-haiku-5-5 does not cover" in error.msg
