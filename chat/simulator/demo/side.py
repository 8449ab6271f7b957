"""Answers to calls without tools, such as titles and summaries."""

import json
import re
from typing import Any

from ..content import Json
from ..replies import Reply
from .question import order_numbers
from .turn import read_turn
from .wording import LABEL

TITLE_WORDS = 6
SUMMARY_WORDS = 30
PLAIN_VALUES = {"integer": 0, "number": 0, "boolean": False, "null": None}


def answer_side_call(body: Json) -> Reply:
    prompt = read_turn(body["messages"]).question
    # A prompt may wrap the question in tags of its own.
    text = re.sub(r"</?\w+>", " ", prompt)
    output_format = body.get("output_config", {}).get("format")
    if not output_format:
        return Reply(_summary(text))
    schema = output_format["schema"]
    filled = _fill(schema, schema, "", text)
    if "wants" in schema.get("properties", {}):
        filled |= _brief(re.findall(r"<customer>(.*?)</customer>", prompt, re.DOTALL) or [text])
    return Reply(json.dumps(filled, ensure_ascii=False))


def _brief(said: list[str]) -> Json:
    """A case summary for staff, from the customer's own words."""
    everything = " ".join(said)
    return {
        "problem": f"Simulated: “{_first_words(said[-1], SUMMARY_WORDS)}”",
        "wants": "Help from a person.",
        "order_numbers": order_numbers(everything),
        "mood": "upset" if "!" in everything else "calm",
    }


def _first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


def _summary(text: str) -> str:
    return f"{LABEL} {_first_words(text, SUMMARY_WORDS)}"


def _fill(schema: Json, root: Json, name: str, text: str) -> Any:
    if "$ref" in schema:
        _, section, definition = schema["$ref"].split("/")
        return _fill(root[section][definition], root, name, text)
    if "const" in schema:
        return schema["const"]
    if "enum" in schema:
        return next((value for value in schema["enum"] if _mentions(text, value)), schema["enum"][-1])
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return _fill(options[0], root, name, text)
    kind = schema.get("type", "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return {key: _fill(member, root, key, text) for key, member in schema.get("properties", {}).items()}
    if kind == "array":
        return [_fill(schema.get("items", {}), root, name, text) for _ in range(schema.get("minItems", 0))]
    if kind == "string":
        return _first_words(text, TITLE_WORDS) if name == "title" else _summary(text)
    return PLAIN_VALUES[kind]


def _mentions(text: str, value: object) -> bool:
    """Whether a word of the value occurs: "returns" in "can I return this?"."""
    stems = [word.removesuffix("s") for word in re.findall(r"[^\W_]{3,}", str(value))]
    return any(re.search(rf"\b{stem}", text, re.IGNORECASE) for stem in stems)
