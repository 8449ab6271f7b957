"""The bounded tool loop."""

import logging
import re
import secrets
from typing import Any

from chat.claude.errors import ClaudeError
from chat.conf import conf
from chat.models import Message
from chat.turns.calling import Caller
from chat.turns.prefetch import prefetch
from chat.turns.prompt import GO_ON
from chat.turns.reply import Call, Ending, Reply, failed
from chat.turns.tooling import run_tool

logger = logging.getLogger(__name__)

State = Message.State


async def answer(reply: Reply) -> Ending:
    caller = Caller(reply)
    await prefetch(reply)
    rounds = conf().max_tool_rounds
    for number in range(1, rounds + 1):
        try:
            call = await caller.round(number, last=number == rounds)
        except ClaudeError as error:
            return failed(error.code, retryable=error.retryable, outage=not error.blames_request)
        if call.response.ended_without_text():
            # A customer can ask for silence, or for endless lookups, so neither is free.
            return failed("no_answer", outage=False)

        match call.response.stop_reason:
            case "end_turn" | "stop_sequence":
                return Ending(State.COMPLETE)
            case "max_tokens" | "model_context_window_exceeded":
                return Ending(State.TRUNCATED)
            case "refusal":
                reply.discard_call("")
                return Ending(State.REFUSED)
            case "schema_enforcement_failed":
                reply.discard_call(call.text_before)
            case "pause_turn":
                reply.keep_call()
                # The API resumes a paused reply only if it comes back as it was sent.
                if not call.response.can_go_back_unchanged():
                    caller.close_rounds(GO_ON)
                continue
            case "tool_use":
                blocks = reply.keep_call()
                if any(block["type"] == "tool_use" for block in blocks):
                    if number < rounds:
                        await _run_tools(reply, call, blocks)
                    continue
        logger.warning(
            "Reply is incomplete: conversation=%s turn=%s request=%s stop_reason=%r",
            *(
                reply.job.conversation.pk,
                reply.job.turn.pk,
                call.response.request_id,
                call.response.stop_reason,
            ),
        )
        return failed("upstream")
    return failed("tool_round_limit", outage=False)


async def _run_tools(reply: Reply, call: Call, blocks: list[dict[str, Any]]) -> None:
    asked = [(index, block) for index, block in enumerate(blocks) if block["type"] == "tool_use"]
    _make_replayable(reply, [block for _index, block in asked])
    # Added before any tool runs, so that a stop in between keeps the results so far.
    results: list[dict[str, Any]] = []
    reply.rounds.append({"role": "user", "content": results})
    for position, (index, block) in enumerate(asked):
        arguments = call.response.unreadable_inputs.get(index, block["input"])
        result = await run_tool(reply, block["name"], arguments, call.round, position)
        results.append(
            {
                "type": "tool_result",
                "tool_use_id": block["id"],
                "content": result.text,
                "is_error": not result.ok,
            }
        )


def _make_replayable(reply: Reply, asked: list[dict[str, Any]]) -> None:
    """Some compatible servers reuse or omit ids and names, which the API would refuse in every later turn."""
    earlier = [message for exchange in reply.job.history for message in exchange.messages] + reply.rounds[:-1]
    used = {
        block.get("id") for message in earlier for block in message["content"] if block["type"] == "tool_use"
    }
    for block in asked:
        if not _is_name(block.get("id")) or block["id"] in used:
            block["id"] = f"toolu_{secrets.token_hex(12)}"
        used.add(block["id"])
        if not _is_name(block.get("name")):
            block["name"] = re.sub(r"[^\w-]", "_", str(block.get("name")), flags=re.ASCII)[:64] or "_"


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[\w-]{1,128}", value, flags=re.ASCII))
