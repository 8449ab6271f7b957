"""Builds the body of a request from the operator's settings. Nothing in it comes from a browser."""

from typing import Any

from chat.conf import conf


def build_request(
    system: str, tools: list[dict[str, Any]], messages: list[dict[str, Any]], *, last_round: bool
) -> dict[str, Any]:
    request = {
        "model": conf().model,
        "max_tokens": conf().max_tokens,
        "output_config": {"effort": "low"},
        "cache_control": {"type": "ephemeral"},
        **conf().request_options,
        "system": system,
        "tools": tools,
        "messages": messages,
    }
    if last_round:
        # Removing the tools instead would break the cache and every thinking signature.
        request["tool_choice"] = {"type": "none"}
    return request
