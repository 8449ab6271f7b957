"""Builds the body of every request from the operator's settings. Nothing in it comes from a browser."""

from typing import Any

from django.utils.crypto import salted_hmac
from pydantic import BaseModel

from chat.claude.compatibility import takes_effort
from chat.claude.history import ApiMessage
from chat.claude.options import Options, options

MCP_BETA = "mcp-client-2026-11-21"
DEFAULT_EFFORT = "low"
_AS_THEY_ARE = {
    *("context_management", "inference_geo", "service_tier", "speed", "stop_sequences"),
    *("temperature", "thinking", "top_k", "top_p"),
}

Request = dict[str, Any]


def _common(model: str, max_tokens: int, system: str, customer_id: object, effort: str | None) -> Request:
    request: Request = {
        "model": model,
        "max_tokens": max_tokens,
        "system": [{"type": "text", "text": system}],
    }
    if customer_id is not None:
        user_id = salted_hmac("chat.claude.user", str(customer_id), algorithm="sha256").hexdigest()[:32]
        request["metadata"] = {"user_id": user_id}
    if effort := effort or (DEFAULT_EFFORT if takes_effort(model) else None):
        request["output_config"] = {"effort": effort}
    return request


def side_request(
    model: str, max_tokens: int, system: str, prompt: str, customer_id: object, shape: type[BaseModel] | None
) -> Request:
    """Without tools and without the operator's options, which were chosen for another model and job."""
    request = _common(model, max_tokens, system, customer_id, effort=None)
    # Where the text may be processed is no matter of taste, so it holds for every call.
    if options().inference_geo:
        request["inference_geo"] = options().inference_geo
    if shape:
        from anthropic import transform_schema

        output_format = {"type": "json_schema", "schema": transform_schema(shape)}
        request["output_config"] = {**request.get("output_config", {}), "format": output_format}
    return {**request, "messages": [{"role": "user", "content": [{"type": "text", "text": prompt}]}]}


def build_request(
    system: str,
    tools: list[dict[str, Any]],
    messages: list[ApiMessage],
    *,
    model: str,
    customer_id: object = None,
    container_id: str = "",
    first_round: bool,
    last_round: bool,
) -> Request:
    chosen = options()
    request = _common(model, chosen.max_tokens, system, customer_id, chosen.effort)
    request |= chosen.model_dump(include=_AS_THEY_ARE, exclude_none=True)
    request |= {"tools": tools + _server_tools(chosen), "messages": messages}
    if chosen.cache_control:
        # One breakpoint that all customers share, and one that moves with each conversation.
        request["cache_control"] = request["system"][0]["cache_control"] = chosen.cache_control.fields()
    if chosen.mcp_servers:
        request["mcp_servers"] = [server.fields() for server in chosen.mcp_servers]
    if betas := chosen.betas + ([MCP_BETA] if chosen.mcp_servers else []):
        request["betas"] = list(dict.fromkeys(betas))
    if chosen.container and chosen.container.skills:
        request["container"] = {**chosen.container.fields(), **({"id": container_id} if container_id else {})}
    elif container_id:
        request["container"] = container_id
    if tool_choice := _tool_choice(chosen, first_round, last_round):
        request["tool_choice"] = tool_choice
    return request


def _server_tools(chosen: Options) -> list[dict[str, Any]]:
    tools = [tool.model_dump() for tool in chosen.tools]
    # The API wants exactly one toolset for each MCP server.
    covered = {tool.get("mcp_server_name") for tool in tools}
    missing = [server.name for server in chosen.mcp_servers if server.name not in covered]
    return tools + [{"type": "mcp_toolset", "mcp_server_name": name} for name in missing]


def _tool_choice(chosen: Options, first_round: bool, last_round: bool) -> dict[str, Any] | None:
    if last_round:
        # Removing the tools instead would break the cache and every thinking signature.
        return {"type": "none"}
    if not chosen.tool_choice:
        return None
    if chosen.tool_choice.type in ("any", "tool") and not first_round:
        # Forced in every round, the model could never answer.
        return chosen.tool_choice.model_copy(update={"type": "auto", "name": None}).fields()
    return chosen.tool_choice.fields()
