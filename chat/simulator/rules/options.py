"""The top-level fields of a request, and what each model accepts."""

import re

from ..content import Json, family_and_version, is_from_5_5
from .shapes import CACHEABLE, Fields, check_shape, require
from .tools import check_strict_schema

SAMPLING: Fields = {"temperature": int | float, "top_p": int | float, "top_k": int}
REQUIRED: Fields = {"model": str, "max_tokens": int, "messages": list}
OPTIONAL: Fields = {
    "system": str | list,
    "tools": list,
    "tool_choice": dict,
    "thinking": dict,
    "output_config": dict,
    "container": str | dict | None,
    "metadata": dict,
    "service_tier": ("auto", "standard_only"),
    "stop_sequences": list,
    "stream": bool,
    "inference_geo": str | None,
    "speed": ("standard", "fast", None),
    "mcp_servers": list,
    "context_management": dict | None,
    **CACHEABLE,
    **SAMPLING,
}
EFFORTS = ("low", "medium", "high", "xhigh", "max", None)
MINIMUM_THINKING_BUDGET = 1024


def check_options(body: Json, betas: list[str]) -> None:
    check_shape(body, "", REQUIRED, OPTIONAL)
    require(body["model"], "model: must not be empty")
    require(body["max_tokens"] >= 1, "max_tokens: must be at least 1")
    require(betas or "context_management" not in body, "context_management: needs an anthropic-beta header")
    for sequence in body.get("stop_sequences", []):
        require(
            isinstance(sequence, str) and sequence.strip(), "stop_sequences: each must contain non-whitespace"
        )

    metadata = body.get("metadata", {})
    check_shape(metadata, "metadata", {}, {"user_id": str | None})
    require(
        not re.search(r"[@\s]", metadata.get("user_id") or ""),
        "metadata.user_id: must be opaque, with no name or email",
    )

    output = body.get("output_config", {})
    check_shape(output, "output_config", {}, {"effort": EFFORTS, "format": dict | None})
    if output.get("format") is not None:
        check_shape(output["format"], "output_config.format", {"type": ("json_schema",), "schema": dict}, {})
        check_strict_schema(output["format"]["schema"], "output_config.format.schema")

    if "thinking" in body:
        _check_thinking_option(body["thinking"], body["max_tokens"])
    if body["model"].startswith("claude-"):
        _check_model(body)


def _check_thinking_option(thinking: Json, max_tokens: int) -> None:
    required: Fields = {"type": ("adaptive", "enabled", "disabled", "between_tools")}
    if thinking.get("type") == "enabled":
        required["budget_tokens"] = int
    check_shape(thinking, "thinking", required, {"display": ("summarized", "omitted", None)})
    if thinking["type"] == "enabled":
        require(
            MINIMUM_THINKING_BUDGET <= thinking["budget_tokens"] < max_tokens,
            f"thinking.budget_tokens: must be at least {MINIMUM_THINKING_BUDGET} and less than max_tokens",
        )


def _check_model(body: Json) -> None:
    model = body["model"]
    for name in SAMPLING:
        require(name not in body, f"{name}: not supported by {model}")
    thinking = body.get("thinking", {}).get("type")
    if is_from_5_5(model):
        choice = body.get("tool_choice", {}).get("type")
        require(choice not in ("any", "tool"), f"tool_choice: type '{choice}' is not supported by {model}")
        require(
            thinking not in ("enabled", "disabled"),
            f"thinking: type '{thinking}' is not supported by {model}",
        )
    if family_and_version(model) == ("haiku", (4, 5)):
        require(
            not body.get("output_config", {}).get("effort"), f"output_config.effort: not supported by {model}"
        )
        require(thinking != "adaptive", f"thinking: type 'adaptive' is not supported by {model}")
