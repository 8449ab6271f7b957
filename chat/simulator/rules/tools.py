"""Tool definitions, `tool_choice` and MCP servers."""

import ipaddress
import re
from typing import Any
from urllib.parse import urlsplit

from ..content import Json
from .shapes import CACHEABLE, Fields, check_shape, require

MCP_BETA = "mcp-client-2026-11-21"
BOUNDS = (
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
)
TOOL_OPTIONS: Fields = {
    "type": ("custom", None),
    "description": str,
    "strict": bool,
    "allowed_callers": list,
    "defer_loading": bool,
    "eager_input_streaming": bool | None,
    "input_examples": list,
    **CACHEABLE,
}


def check_tools(body: Json, betas: list[str]) -> None:
    tools = body.get("tools", [])
    for index, tool in enumerate(tools):
        _check_tool(tool, f"tools.{index}")
    names = [tool["name"] for tool in tools if tool.get("type") != "mcp_toolset"]
    require(len(names) == len(set(names)), "tools: Tool names must be unique")
    if "tool_choice" in body:
        require(tools, "tool_choice: may only be given with tools")
        _check_choice(body["tool_choice"], names)
    _check_mcp(body, betas)


def check_strict_schema(schema: Any, path: str) -> None:
    if not isinstance(schema, dict):
        return
    for bound in BOUNDS:
        require(bound not in schema, f"{path}: '{bound}' is not supported in a strict schema")
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, f"{path}: 'additionalProperties' must be false")
    check_strict_schema(schema.get("items"), f"{path}.items")
    for keyword in ("properties", "$defs", "definitions", "anyOf", "allOf", "oneOf"):
        group = schema.get(keyword, {})
        require(isinstance(group, dict | list), f"{path}.{keyword}: not valid JSON Schema")
        for name, member in group.items() if isinstance(group, dict) else enumerate(group):
            check_strict_schema(member, f"{path}.{keyword}.{name}")


def _check_tool(tool: Any, path: str) -> None:
    check_shape(tool, path, {})
    if tool.get("type") == "mcp_toolset":
        check_shape(tool, path, {"mcp_server_name": str})
    elif tool.get("type") not in ("custom", None):
        check_shape(tool, path, {"type": str, "name": str})
    else:
        check_shape(tool, path, {"name": str, "input_schema": dict}, TOOL_OPTIONS)
        require(re.fullmatch(r"[\w-]{1,128}", tool["name"], re.ASCII), f"{path}.name: not a valid tool name")
        check_shape(tool["input_schema"], f"{path}.input_schema", {"type": ("object",)})
        if tool.get("strict"):
            check_strict_schema(tool["input_schema"], f"{path}.input_schema")


def _check_choice(choice: Json, names: list[str]) -> None:
    required: Fields = {"type": ("auto", "any", "tool", "none")}
    if choice.get("type") == "tool":
        required["name"] = tuple(names)
    optional: Fields = {} if choice.get("type") == "none" else {"disable_parallel_tool_use": bool}
    check_shape(choice, "tool_choice", required, optional)


def _check_mcp(body: Json, betas: list[str]) -> None:
    servers = body.get("mcp_servers", [])
    require("mcp_servers" not in body or MCP_BETA in betas, f"mcp_servers: needs the beta header {MCP_BETA}")
    for index, server in enumerate(servers):
        path = f"mcp_servers.{index}"
        check_shape(
            server, path, {"type": ("url",), "name": str, "url": str}, {"authorization_token": str | None}
        )
        require(_is_public_https(server["url"]), f"{path}.url: must be a public https:// address")
    names = sorted(server["name"] for server in servers)
    toolsets = [
        tool["mcp_server_name"] for tool in body.get("tools", []) if tool.get("type") == "mcp_toolset"
    ]
    require(
        names == sorted(toolsets) and len(names) == len(set(names)),
        "mcp_servers: each server needs exactly one mcp_toolset in tools, and each mcp_toolset a server",
    )


def _is_public_https(url: str) -> bool:
    """Judged by its spelling alone: the simulator never resolves or contacts an address."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    host = parts.hostname or ""
    try:
        public = ipaddress.ip_address(host).is_global
    except ValueError:
        public = "." in host and not host.endswith((".localhost", ".local", ".internal"))
    return parts.scheme == "https" and public
