"""Small helpers over the JSON of requests and replies."""

import hashlib
import json
import re
import secrets
from collections import OrderedDict
from typing import Any, TypeVar

Json = dict[str, Any]
Value = TypeVar("Value")

THINKING_TYPES = ("thinking", "redacted_thinking")
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
CHARACTERS_PER_TOKEN = 4
IMAGE_TOKENS = 1600


def as_blocks(content: str | list[Json] | None) -> list[Json]:
    """A plain string is shorthand for one text block."""
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def of_type(message: Json, *types: str) -> list[Json]:
    return [block for block in as_blocks(message["content"]) if block["type"] in types]


def unmarked(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control"}


def without_thinking(blocks: list[Json]) -> list[Json]:
    return [unmarked(block) for block in blocks if block.get("type") not in THINKING_TYPES]


def digest(*values: Any) -> str:
    """A short fingerprint that ignores key order."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def encode(value: Any) -> bytes:
    """JSON with U+2028 left raw, as the API sends it. Only lone surrogates are escaped."""
    return json.dumps(value, ensure_ascii=False).encode("utf-8", "backslashreplace")


def count_tokens(block: Json) -> int:
    if block.get("type") == "image":
        return IMAGE_TOKENS
    text = block.get("text") or json.dumps(unmarked(block), ensure_ascii=False)
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def family_and_version(model: str) -> tuple[str, tuple[int, int]]:
    named = re.match(r"claude-([a-z]+)-(\d+)(?:-(\d{1,2})\b)?", model)
    return (named[1], (int(named[2]), int(named[3] or 0))) if named else ("", (0, 0))


def is_from_5_5(model: str) -> bool:
    """Sonnet or Opus, 5.5 or later."""
    family, version = family_and_version(model)
    return family in ("sonnet", "opus") and version >= (5, 5)


def new_id(prefix: str) -> str:
    return f"{prefix}_sim{secrets.token_hex(10)}"


class Recent(OrderedDict[str, Value]):
    """A mapping that forgets its oldest entries, so a long-running server stays small."""

    LIMIT = 20_000

    def remember(self, key: str, value: Value) -> None:
        self[key] = value
        self.move_to_end(key)
        if len(self) > self.LIMIT:
            self.popitem(last=False)
