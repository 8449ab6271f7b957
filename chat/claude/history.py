"""Turns stored rounds into messages that the API accepts, however the reply ended."""

from itertools import pairwise
from typing import Any

from chat.text import escape_json

ApiMessage = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")


def _has_substance(block: dict[str, Any]) -> bool:
    return block["type"] != "text" or bool(block["text"].strip())


def open_rounds(rounds: list[ApiMessage], *, with_thinking: bool) -> list[ApiMessage]:
    """The running turn's rounds, which go back as they came."""
    messages = []
    for message in rounds:
        blocks = [
            block
            for block in message["content"]
            if _has_substance(block) and (with_thinking or block["type"] not in THINKING)
        ]
        while blocks and blocks[-1]["type"] in THINKING:
            blocks.pop()
        if blocks:
            messages.append({"role": message["role"], "content": blocks})
    return messages


def closed_rounds(rounds: list[ApiMessage]) -> list[ApiMessage]:
    """An earlier reply: its text, and those of our tool calls that got a result.

    Thinking and server-side blocks stay out, because they are valid only while the prompt, the tools
    and everything before them stay the same.
    """
    messages = []
    for message, following in pairwise([*rounds, {"content": []}]):
        # In the next message only: a call that never ran may repeat the id of one that did.
        answered = [block["tool_use_id"] for block in following["content"] if block["type"] == "tool_result"]
        blocks = []
        for block in message["content"]:
            if message["role"] == "user":
                blocks.append(_escaped(block) if block["type"] == "tool_result" else block)
            elif block["type"] == "text" and _has_substance(block):
                blocks.append({"type": "text", "text": block["text"]})
            elif block["type"] == "tool_use" and block.get("id") in answered:
                blocks.append({key: block[key] for key in ("type", "id", "name", "input")})
        if blocks:
            messages.append({"role": message["role"], "content": blocks})
    return messages


def _escaped(result: dict[str, Any]) -> dict[str, Any]:
    """A database of format 1 holds results that were stored unescaped."""
    return {**result, "content": escape_json(result["content"])}
