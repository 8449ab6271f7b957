"""Logs the tool calls that the API ran itself: its own tools and those of MCP servers."""

import json
from typing import Any

from chat import review
from chat.claude.history import ApiMessage
from chat.models import Conversation, Reason, ToolCall

Rounds = list[tuple[int, list[dict[str, Any]]]]


def rounds_of(content: list[ApiMessage]) -> Rounds:
    return list(enumerate((message["content"] for message in content if message["role"] == "assistant"), 1))


def log_calls(conversation: Conversation, turn_id: int, rounds: Rounds) -> None:
    # A paused call's result comes in a later round.
    results = {str(block.get("tool_use_id")): block for _, blocks in rounds for block in blocks}
    calls = [
        ToolCall(
            conversation=conversation,
            turn_id=turn_id,
            customer_id=conversation.customer_id,
            round=number,
            name=str(block.get("name"))[:100],
            ran_by=f"MCP server {block['server_name']}"[:100] if "server_name" in block else "Anthropic",
            input=block.get("input", {}),
            **_outcome(results.get(block.get("id", ""))),
        )
        for number, blocks in rounds
        for block in blocks
        if block["type"].endswith("_tool_use")
    ]
    ToolCall.objects.bulk_create(calls)
    if any(call.outcome == ToolCall.Outcome.ERROR for call in calls):
        review.add(conversation.pk, turn_id, Reason.TOOL_ERROR)


def _outcome(result: dict[str, Any] | None) -> dict[str, str]:
    if result is None:
        return {"outcome": ToolCall.Outcome.INTERRUPTED}
    content = result.get("content")
    failed = result.get("is_error") or (isinstance(content, dict) and "error_code" in content)
    return {
        "outcome": ToolCall.Outcome.ERROR if failed else ToolCall.Outcome.OK,
        "result": json.dumps(content, ensure_ascii=False),
    }
