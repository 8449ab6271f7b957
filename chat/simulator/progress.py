"""Sonnet and Opus from 5.5 turn longer text before a tool call into an empty thinking block."""

import re

from .content import SERVER_CALLS, is_from_5_5
from .replies import Block, ContentPart, Step, Text, Thinking, ToolUse

MOST_SENTENCES = 2


def hide_long_text(parts: list[ContentPart | Step], model: str) -> list[ContentPart | Step]:
    if not is_from_5_5(model):
        return parts
    last_call = max((index for index, part in enumerate(parts) if _is_call(part)), default=0)
    return [Thinking() if _is_long(part) else part for part in parts[:last_call]] + parts[last_call:]


def _is_call(part: ContentPart | Step) -> bool:
    return isinstance(part, ToolUse) or (isinstance(part, Block) and part.content.get("type") in SERVER_CALLS)


def _is_long(part: ContentPart | Step) -> bool:
    if not isinstance(part, Text):
        return False
    text = "".join(delta for delta in part.deltas if isinstance(delta, str))
    return len(re.split(r"(?<=[.!?])\s+", text.strip())) > MOST_SENTENCES
