"""The model calls and tool calls behind a reply, in the order in which they happened."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.urls import reverse

from chat.admin.log import timestamp
from chat.admin.transcript.values import render_result, render_value
from chat.models import Message, ModelCall, Reason, ToolCall
from chat.review import REASON_FOR_OUTCOME
from chat.turns.server_tools import rounds_of

# A longer one, such as a fetched web page, is shown on the call's own page only.
MAX_INLINE_RESULT = 20_000


@dataclass
class Calls:
    model: list[ModelCall] = field(default_factory=list)
    tool: list[ToolCall] = field(default_factory=list)


def calls_by_reply(messages: list[Message]) -> dict[int, Calls]:
    """By the id of the message. Two queries for any number of them."""
    replies = {one.turn_id: one.pk for one in messages if one.role == Message.Role.ASSISTANT and one.turn_id}
    found: dict[int, Calls] = defaultdict(Calls)
    for model_call in ModelCall.objects.filter(turn_id__in=replies).order_by("turn", "number"):
        found[replies[model_call.turn_id or 0]].model.append(model_call)
    for tool_call in ToolCall.objects.filter(turn_id__in=replies).order_by("turn", "pk"):
        found[replies[tool_call.turn_id or 0]].tool.append(tool_call)
    return found


def outcome_of(call: ToolCall) -> str:
    is_late = call.late_result and call.outcome != ToolCall.Outcome.INTERRUPTED
    return call.get_outcome_display() + (", too late" if is_late else "")


def tone(call: ToolCall) -> str:
    if reason := REASON_FOR_OUTCOME.get(call.outcome):
        return "alarm" if reason == Reason.NOT_YOURS else "bad"
    return "good" if call.outcome == ToolCall.Outcome.OK else ""


def duration(milliseconds: int | None) -> str:
    if milliseconds is None:
        return ""
    return f"{milliseconds} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


@dataclass
class ToolStep:
    template = "admin/transcript/tool_step.html"
    call: ToolCall
    whole: bool = False

    @cached_property
    def shown(self) -> dict[str, Any]:
        call = self.call
        fits = self.whole or len(call.result) + len(call.late_result or "") <= MAX_INLINE_RESULT
        return {
            "address": reverse("admin:chat_toolcall_change", args=[call.pk]),
            "fits": fits,
            "tone": tone(call),
            "outcome": outcome_of(call),
            "started": timestamp(call.started_at),
            "took": duration(call.duration_ms),
            "arguments": render_value(call.input),
            "result": render_result(call.result) if fits and call.result else "",
            "late_result": render_result(call.late_result) if fits and call.late_result else "",
        }


@dataclass
class ModelStep:
    template = "admin/transcript/model_step.html"
    call: ModelCall
    blocks: list[dict[str, Any]] = field(default_factory=list)

    @cached_property
    def shown(self) -> dict[str, Any]:
        call = self.call
        prompt = call.input_tokens + call.cache_read_input_tokens + call.cache_creation_input_tokens
        return {
            "started": timestamp(call.started_at),
            "took": duration(call.duration_ms),
            "first_token": duration(call.first_token_ms),
            "tokens": f"{prompt:,} tokens in ({call.cache_read_input_tokens:,} from cache, "
            f"{call.cache_creation_input_tokens:,} written to it), {call.output_tokens:,} out",
            "cost": f"{'about ' * call.estimated}US${call.cost:.4f}",
            "thoughts": [
                block.get("thinking") or "The API did not disclose it."
                for block in self.blocks
                if block["type"] in ("thinking", "redacted_thinking")
            ],
        }


def steps_of(reply: Message, calls: Calls) -> list[ModelStep | ToolStep]:
    # What a round said belongs to its last attempt.
    blocks, last = dict(rounds_of(reply.content)), {call.round: call for call in calls.model}
    steps: list[ModelStep | ToolStep] = [
        ModelStep(call, blocks.get(call.round, []) if last[call.round] is call else [])
        for call in calls.model
    ]
    return sorted([*steps, *map(ToolStep, calls.tool)], key=lambda step: step.call.round)
