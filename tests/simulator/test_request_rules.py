"""Each row is one rule: a request that keeps it, one that breaks it, and words of the refusal."""

import base64
import io

import pytest
from PIL import Image

from .helpers import assert_refused, request, send, text, tool, user

MARK = {"type": "ephemeral"}
HAIKU = {"model": "claude-haiku-4-5-20251001"}
OLDER = {"model": "claude-sonnet-4-6"}
BUDGET = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
ADAPTIVE = {"thinking": {"type": "adaptive"}}
DISABLED = {"thinking": {"type": "disabled"}}
EFFORT = {"output_config": {"effort": "low"}}
ANY = {"tool_choice": {"type": "any"}}
NAMED = {"tool_choice": {"type": "tool", "name": "get_order"}}
SERIAL = {"disable_parallel_tool_use": True}


def schema(**field):
    return {"type": "object", "properties": {"maximum": field}, "additionalProperties": False}


def strict(input_schema, on=True):
    return {"tools": [tool(input_schema=input_schema, strict=on)]}


def structured(format_schema):
    return {"output_config": {"format": {"type": "json_schema", "schema": format_schema}}}


def mcp(url="https://mcp.example.com", toolsets=1, beta="mcp-client-2026-11-21"):
    tools = [tool(), *[{"type": "mcp_toolset", "mcp_server_name": "shop"}] * toolsets]
    return {"mcp_servers": [{"type": "url", "name": "shop", "url": url}], "tools": tools, "beta": beta}


def marked(count):
    return {"system": [text("Be brief", cache_control=MARK)] * count}


def image(width=10, saved_as="PNG", media_type="image/png", change=lambda data: data):
    file = io.BytesIO()
    Image.new("RGB", (width, 10)).save(file, saved_as)
    source = {
        "type": "base64",
        "media_type": media_type,
        "data": base64.b64encode(change(file.getvalue())).decode(),
    }
    return {"messages": [user({"type": "image", "source": source})]}


RULES = {
    "unknown field": ({"speed": "fast"}, {"sped": "fast"}, "sped: Extra inputs"),
    "wrong type": ({"max_tokens": 1}, {"max_tokens": "1"}, "max_tokens: Input should be int"),
    "no tokens": ({"max_tokens": 1}, {"max_tokens": 0}, "at least 1"),
    "temperature": ({"model": "qwen", "temperature": 0.2}, {"temperature": 0.2}, "temperature"),
    "top_p": ({"model": "qwen", "top_p": 0.9}, {"top_p": 0.9}, "top_p"),
    "top_k": ({"model": "qwen", "top_k": 4}, {"top_k": 4}, "top_k"),
    "forced choice": (ANY | OLDER, ANY, "type 'any'"),
    "named choice": (NAMED | {"model": "qwen"}, NAMED | {"model": "claude-opus-5-5"}, "type 'tool'"),
    "choice of a missing tool": (
        NAMED | OLDER,
        NAMED | OLDER | {"tools": [tool("other")]},
        "tool_choice.name",
    ),
    "choice without tools": (ANY | OLDER, ANY | OLDER | {"tools": []}, "only be given with tools"),
    "options on choice none": (
        {"tool_choice": {"type": "auto"} | SERIAL},
        {"tool_choice": {"type": "none"} | SERIAL},
        "disable_parallel",
    ),
    "thinking budget": (BUDGET | HAIKU, BUDGET | {"model": "claude-sonnet-5-6"}, "type 'enabled'"),
    "budget over max_tokens": (BUDGET | HAIKU, BUDGET | HAIKU | {"max_tokens": 1024}, "budget_tokens"),
    "thinking disabled": (DISABLED | OLDER, DISABLED, "type 'disabled'"),
    "effort on Haiku 4.5": (EFFORT, EFFORT | HAIKU, "effort"),
    "unknown effort": (EFFORT, {"output_config": {"effort": "tiny"}}, "effort"),
    "adaptive on Haiku 4.5": (ADAPTIVE, ADAPTIVE | HAIKU, "type 'adaptive'"),
    "service tier": ({"service_tier": "standard_only"}, {"service_tier": "priority"}, "service_tier"),
    "container": ({"container": "container_1"}, {"container": 1}, "container"),
    "email as user id": (
        {"metadata": {"user_id": "9f2c"}},
        {"metadata": {"user_id": "a@example.com"}},
        "opaque",
    ),
    "blank stop sequence": ({"stop_sequences": ["END"]}, {"stop_sequences": ["\n"]}, "stop_sequences"),
    "context management": ({"context_management": {}, "beta": "x"}, {"context_management": {}}, "beta"),
    "tool name": ({"tools": [tool("a_b")]}, {"tools": [tool("a b")]}, "tools.0.name"),
    "twin tools": (
        {"tools": [tool(), {"type": "web_search_1", "name": "s"}]},
        {"tools": [tool()] * 2},
        "unique",
    ),
    "open strict tool": (
        strict({"type": "object"}, on=False),
        strict({"type": "object"}),
        "additionalProperties",
    ),
    "numeric bound": (strict(schema(type="integer")), strict(schema(type="integer", minimum=1)), "'minimum'"),
    "nested length bound": (
        strict(schema(maxLength=9), on=False),
        strict(schema(anyOf=[{"maxLength": 9}])),
        "'maxLength'",
    ),
    "bound in a format": (structured(schema()), structured(schema(maxLength=9)), "'maxLength'"),
    "mcp beta header": (mcp(), mcp(beta="other"), "beta header"),
    "mcp without toolset": (mcp(), mcp(toolsets=0), "exactly one"),
    "mcp with two toolsets": (mcp(), mcp(toolsets=2), "exactly one"),
    "toolset without server": (mcp(), mcp() | {"mcp_servers": []}, "exactly one"),
    "mcp over http": (mcp(), mcp("http://mcp.example.com"), "public https"),
    "mcp on localhost": (mcp(), mcp("https://localhost/mcp"), "public https"),
    "mcp on loopback": (mcp(), mcp("https://127.0.0.1/mcp"), "public https"),
    "five breakpoints": (marked(4), marked(5), "At most 4"),
    "top-level breakpoint": (
        marked(3) | {"cache_control": MARK},
        marked(4) | {"cache_control": MARK},
        "At most 4",
    ),
    "cache lifetime": (
        {"cache_control": MARK | {"ttl": "1h"}},
        {"cache_control": MARK | {"ttl": "2h"}},
        "ttl",
    ),
    "blank system block": ({"system": [text("Hi")]}, {"system": [text(" ")]}, "system.0"),
    "image type": (
        image(saved_as="WEBP", media_type="image/webp"),
        image(saved_as="BMP", media_type="image/bmp"),
        "media_type",
    ),
    "mislabelled image": (image(), image(saved_as="JPEG"), "does not match"),
    "wide image": (image(2000), image(2001), "2000 pixels"),
    "broken image": (image(), image(change=lambda data: data[:45]), "Could not process"),
    "heavy image": (image(), image(change=lambda data: data + bytes(8 * 2**20)), "10 MB"),
}


@pytest.mark.parametrize(("kept", "broken", "words"), RULES.values(), ids=RULES)
def test_a_request_is_refused_only_when_it_breaks_the_rule(sim, sdk, kept, broken, words):
    assert send(sdk, request(**kept))["type"] == "message"
    assert_refused(sim, sdk, request(**broken), words)


@pytest.mark.parametrize("field", ["model", "max_tokens", "messages"])
def test_required_fields_are_required(sim, sdk, field):
    body = request()
    del body[field]
    assert_refused(sim, sdk, body, f"{field}: Field required")
