"""Assembles one streamed response. It stays readable when the stream is cut or cancelled."""

import json
import time
from typing import Any

from pydantic_core import from_json

from chat.claude.errors import ClaudeError, from_error_event
from chat.events import USAGE_FIELDS
from chat.text import StreamCleaner, clean_json, clean_text, join_surrogates

Block = dict[str, Any]

FINISHED = ("end_turn", "stop_sequence")
# Far above any real count, and within what the database holds.
MAX_COUNT = 10**8
# The most that a request may hold, so a longer response could not be sent back.
MAX_STREAM_BYTES = 32 * 1024 * 1024
# For a body that is no stream of events: an error, or a proxy's page.
MAX_PAGE_BYTES = 64 * 1024
_GROWING_FIELD = {
    "text_delta": "text",
    "input_json_delta": "partial_json",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
}


class Response:
    def __init__(self) -> None:
        self.request_id = ""
        self.message_id = ""
        # The request left, and has not been turned away.
        self.may_be_billed = False
        self.stop_reason = ""
        self.container = ""
        self.usage = dict.fromkeys(USAGE_FIELDS, 0)
        self.usage_is_final = False
        self._reported_searches = 0
        # The size of server tools' results, which the model reads as further input.
        self.result_characters = 0
        self.complete = False
        # Kept rather than raised, so that the text which came before it is not lost.
        self.failure: ClaudeError | None = None
        self.first_token_at: float | None = None
        # The arguments, as they came, of tool calls whose JSON could not be read; by block position.
        self.unreadable_inputs: dict[int, str] = {}
        # By index, because some servers keep several blocks open at once.
        self._blocks: dict[int, Block] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}
        self._unparsed = bytearray()
        self._received = 0
        # The body so far, until an event shows that it is a stream.
        self._page: bytearray | None = bytearray()
        self._cleaner = StreamCleaner()

    def feed(self, data: bytes) -> str:
        """Take the bytes that have arrived and give the new text for the customer."""
        self._received += len(data)
        if self._page is not None:
            self._page += data
        text = self._parse(self._whole_lines(data))
        limit = MAX_STREAM_BYTES if self._page is None else MAX_PAGE_BYTES
        if self._received > limit and not (self.complete or self.failure):
            self.failure = self.broken(f"the response is longer than {limit:,} bytes")
        return self._cleaner.feed(text)

    def broken(self, how: str) -> ClaudeError:
        """The error for a body that gave no whole message. It quotes one that had no event."""
        page = self._page and self._page[:MAX_PAGE_BYTES].decode(errors="replace")
        return ClaudeError("upstream", f"{how}: {page}" if page else how)

    def _whole_lines(self, data: bytes) -> list[bytearray]:
        self._unparsed += data
        # Or a long line would be searched again with each piece of it.
        if b"\n" not in data:
            return []
        # Split as bytes: str.splitlines would also split JSON at U+2028 and U+0085.
        *lines, self._unparsed = self._unparsed.split(b"\n")
        return lines

    def _parse(self, lines: list[bytearray]) -> str:
        text = []
        try:
            for line in lines:
                if line.startswith(b"data:") and not (self.complete or self.failure):
                    text.append(self._apply(_parse_event(line[5:])))
                    self._page = None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError) as error:
            self.failure = ClaudeError("upstream", f"malformed stream: {error!r}")
        return "".join(text)

    def _apply(self, event: dict[str, Any]) -> str:
        match event["type"]:
            case "content_block_delta":
                return self._grow(event["index"], event["delta"])
            case "content_block_start":
                return self._open(event["index"], event["content_block"])
            case "message_start":
                self.message_id = clean_text(str(event["message"].get("id") or ""))[:100]
                self._count(event["message"].get("usage"))
                self._note_container(event["message"])
            case "message_delta":
                self._count(event.get("usage"))
                self.usage_is_final = bool(event.get("usage"))
                self.stop_reason = clean_text(event["delta"].get("stop_reason") or "")
                self._note_container(event["delta"])
            case "message_stop":
                self.complete = True
            case "error":
                self.failure = from_error_event(event["error"])
        return ""

    def _open(self, index: int, block: Block) -> str:
        if not isinstance(block["type"], str):
            raise TypeError("a block's type is not text")
        self.first_token_at = self.first_token_at or time.monotonic()
        previous = self._blocks.get(index - 1)
        if block["type"] != "text":
            self._blocks[index] = clean_json(block, depth=100)
            if block["type"].endswith("_tool_result"):
                self.result_characters += len(json.dumps(self._blocks[index], ensure_ascii=False))
            return ""
        self._blocks[index] = clean_json({**block, "text": ""}, depth=100)
        # Citations split one sentence into blocks, but text after a tool's work is a new paragraph.
        resumes = previous and previous["type"] != "text" and any(key == "text" for _, key in self._pieces)
        return ("\n\n" if resumes else "") + self._grow(
            index, {"type": "text_delta", "text": block.get("text", "")}
        )

    def _grow(self, index: int, delta: dict[str, Any]) -> str:
        block = self._blocks[index]
        if field := _GROWING_FIELD.get(delta["type"]):
            piece: str = delta[field]
            if not isinstance(piece, str):
                raise TypeError(f"{field} is not text")
            self._pieces.setdefault((index, field), []).append(piece)
            return piece if field == "text" else ""
        if delta["type"] == "citations_delta":
            block["citations"] = [*(block.get("citations") or []), clean_json(delta["citation"])]
        return ""

    def _count(self, usage: dict[str, Any] | None) -> None:
        # Counts are cumulative within a response.
        for name in USAGE_FIELDS:
            if usage and usage.get(name) is not None:
                self.usage[name] = min(max(0, int(usage[name])), MAX_COUNT)
        if searches := ((usage or {}).get("server_tool_use") or {}).get("web_search_requests"):
            self._reported_searches = min(int(searches), 1000)

    def _note_container(self, part: dict[str, Any]) -> None:
        self.container = clean_text((part.get("container") or {}).get("id", self.container))[:200]

    def searches(self) -> int:
        """As reported, or as many as were begun in a stream that was cut before it said."""
        if self.usage_is_final:
            return self._reported_searches
        kinds = [(block["type"], block.get("name")) for block in self._blocks.values()]
        return max(self._reported_searches, kinds.count(("server_tool_use", "web_search")))

    def characters(self) -> int:
        """How much the model has written, thinking and tool arguments included."""
        return sum(
            sum(map(len, pieces)) for (_, field), pieces in self._pieces.items() if field != "signature"
        )

    def blocks(self) -> list[Block]:
        """The content so far, as the server sent it apart from cleaning."""
        return [self._assemble(position, index) for position, index in enumerate(sorted(self._blocks))]

    def ended_without_text(self) -> bool:
        """The model called its turn finished, and gave no answer."""
        return self.stop_reason in FINISHED and not any(clean_text(text).strip() for text in self._texts())

    def can_go_back_unchanged(self) -> bool:
        """False if its text had to be cleaned, or has a blank block, which a request may not hold."""
        return all(text.strip() and clean_text(text) == text for text in self._texts())

    def _texts(self) -> list[str]:
        return ["".join(pieces) for (_, field), pieces in self._pieces.items() if field == "text"]

    def _assemble(self, position: int, index: int) -> Block:
        def joined(field: str) -> str:
            return "".join(self._pieces.get((index, field), ()))

        block = dict(self._blocks[index])
        if block["type"] == "text":
            block["text"] = clean_text(joined("text"))
        elif block["type"].endswith("tool_use"):
            arguments = joined("partial_json").strip() or json.dumps(block.get("input") or {})
            block["input"] = _parse_arguments(arguments)
            self.unreadable_inputs.pop(position, None)
            if block["input"] is None:
                self.unreadable_inputs[position] = clean_text(arguments)
                block["input"] = {}
        elif block["type"] == "thinking":
            # Signed, so it goes back as it came; only what could not be encoded is mended.
            for field in ("thinking", "signature"):
                block[field] = join_surrogates((block.get(field) or "") + joined(field))
        return block


def _parse_event(data: bytearray) -> Any:
    try:
        return from_json(data)
    except ValueError:
        # Only the slow parser takes half an emoji, which a delta may end with.
        return json.loads(data.decode())


def _parse_arguments(arguments: str) -> Block | None:
    try:
        parsed = clean_json(json.loads(arguments))
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None
