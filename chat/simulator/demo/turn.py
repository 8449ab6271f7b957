"""Reads the customer's question, and the lookups made for it so far, out of a request."""

import html
import json
import re
from dataclasses import dataclass, field

from ..content import Json, as_blocks, of_type

PREFETCH = re.compile(r'<order_lookup order_id="([^"]*)"[^>]*>(.*)</order_lookup>', re.DOTALL)


@dataclass
class Lookup:
    tool: str
    input: Json
    result: Json


@dataclass
class Turn:
    question: str = ""
    lookups: list[Lookup] = field(default_factory=list)
    earlier_order: str | None = None  # the last order that an earlier turn found


def read_turn(messages: list[Json]) -> Turn:
    turn = Turn()
    calls: dict[str, Json] = {}
    answered = False
    for message in messages:
        if message["role"] == "assistant":
            calls = {call["id"]: call for call in of_type(message, "tool_use")}
            answered = True
            continue
        for result in of_type(message, "tool_result"):
            call = calls[result["tool_use_id"]]
            text = "".join(block.get("text", "") for block in as_blocks(result.get("content")))
            turn.lookups.append(Lookup(call["name"], call["input"], _parse(text)))
        for block in of_type(message, "text"):
            if answered:
                found = [
                    lookup.result["order"]["order_id"] for lookup in turn.lookups if "order" in lookup.result
                ]
                turn, answered = Turn(earlier_order=found[-1] if found else turn.earlier_order), False
            _read_text(block["text"].strip(), turn)
    return turn


def _read_text(text: str, turn: Turn) -> None:
    if prefetch := PREFETCH.fullmatch(text):
        turn.lookups.append(
            Lookup("get_order", {"order_id": html.unescape(prefetch[1])}, _parse(prefetch[2]))
        )
    elif text.startswith("<context>"):
        # What was said to and by staff is no question for the assistant.
        if "closed it" in text:
            turn.question = ""
    else:
        turn.question = f"{turn.question}\n{html.unescape(text)}".strip()


def _parse(text: str) -> Json:
    try:
        result = json.loads(text)
    except ValueError:
        result = None
    return result if isinstance(result, dict) else {"error": text}
