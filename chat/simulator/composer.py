"""Turns a scripted reply into stream events, and builds the whole message on the way."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from .content import SERVER_CALLS, Json, count_tokens, new_id
from .progress import hide_long_text
from .replies import (
    Block,
    ContentPart,
    Event,
    Gate,
    Pause,
    Reply,
    Step,
    Text,
    Thinking,
    ToolUse,
    split_words,
)
from .signatures import sign

FRAGMENT_LENGTH = 7


class Beat:
    """The gap before a delta. It comes first so that a lazy delta is made after the wait."""


Steps = Iterator[Step | Beat]


def event(name: str, **fields: object) -> Event:
    return Event(name, {"type": name, **fields})


def delta_event(index: int, kind: str, **fields: str) -> Event:
    return event("content_block_delta", index=index, delta={"type": kind, **fields})


class Composer:
    def __init__(self, reply: Reply, body: Json, input_usage: Json) -> None:
        self.reply = reply
        self.body = body
        self.content: list[Json] = []
        self.usage: Json = {**input_usage, **reply.usage, "output_tokens": 1}
        self.message: Json = {
            "id": reply.id or new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": self.content,
            "stop_reason": None,
            "stop_sequence": None,
            "usage": self.usage,
        }

    def opening(self) -> Steps:
        """Everything up to the point where the reply ends or its fault strikes."""
        yield event("message_start", message=self.message)
        parts = hide_long_text(self.reply.blocks, self.body["model"])
        count = sum(isinstance(part, ContentPart) for part in parts)
        unclosed = count - 1 if self.reply.fault else None
        together: deque[Steps] = deque()
        index = 0
        for part in parts:
            if not isinstance(part, ContentPart):
                yield from self._take_turns(together)
                yield part
                continue
            together.append(self._block(index, part))
            if not self.reply.interleave:
                yield from self._take_turns(together)
                if index != unclosed:
                    yield event("content_block_stop", index=index)
            index += 1
        if self.reply.interleave:
            yield from self._take_turns(together)
            yield from (event("content_block_stop", index=at) for at in range(count) if at != unclosed)

    def ending(self) -> list[Event]:
        reply = self.reply
        self.usage |= {"output_tokens": max(1, sum(map(count_tokens, self.content))), **reply.usage}
        sequences = self.body.get("stop_sequences") if reply.stop_reason == "stop_sequence" else None
        delta: Json = {"stop_reason": reply.stop_reason, "stop_sequence": sequences[0] if sequences else None}
        if isinstance(reply.container, str):
            expiry = datetime.now(UTC) + timedelta(hours=1)
            delta["container"] = {"id": reply.container, "expires_at": expiry.isoformat()}
        elif reply.container:
            delta["container"] = reply.container
        self.message |= delta
        return [event("message_delta", delta=delta, usage=self.usage), event("message_stop")]

    @staticmethod
    def _take_turns(blocks: deque[Steps]) -> Steps:
        while blocks:
            block = blocks.popleft()
            for step in block:
                yield step
                if isinstance(step, Event):
                    blocks.append(block)
                    break

    def _block(self, index: int, part: ContentPart) -> Steps:
        match part:
            case Text():
                return self._text(index, part)
            case Thinking():
                return self._thinking(index, part.text)
            case ToolUse():
                call = {"type": "tool_use", "id": part.id or new_id("toolu"), "name": part.name}
                complete = "" if part.input is None else json.dumps(part.input, ensure_ascii=False)
                return self._call(index, call, complete if part.raw_json is None else part.raw_json)
            case Block(content) if content.get("type") in SERVER_CALLS and "input" in content:
                return self._call(index, content, json.dumps(content["input"], ensure_ascii=False))
            case _:
                return self._verbatim(index, part.content)

    def _start(self, index: int, block: Json) -> Event:
        self.content.append(dict(block))
        return event("content_block_start", index=index, content_block=block)

    def _verbatim(self, index: int, block: Json) -> Steps:
        yield self._start(index, block)

    def _text(self, index: int, text: Text) -> Steps:
        yield self._start(index, {"type": "text", "text": ""})
        sent = []
        for delta in text.deltas:
            if isinstance(delta, Pause | Gate):
                yield delta
                continue
            yield Beat()
            sent.append(delta if isinstance(delta, str) else delta())
            yield delta_event(index, "text_delta", text=sent[-1])
        self.content[index]["text"] = "".join(sent)

    def _thinking(self, index: int, text: str) -> Steps:
        signature = sign(text, self.body, self.content)
        start = self._start(index, {"type": "thinking", "thinking": "", "signature": ""})
        self.content[index] |= {"thinking": text, "signature": signature}
        yield start
        for word in split_words(text):
            yield Beat()
            yield delta_event(index, "thinking_delta", thinking=word)
        yield delta_event(index, "signature_delta", signature=signature)

    def _call(self, index: int, call: Json, arguments: str) -> Steps:
        yield self._start(index, {**call, "input": {}})
        with suppress(ValueError, RecursionError):  # Broken JSON has no whole form; the input stays empty.
            self.content[index]["input"] = json.loads(arguments)
        yield delta_event(index, "input_json_delta", partial_json="")
        for at in range(0, len(arguments), FRAGMENT_LENGTH):
            yield Beat()
            yield delta_event(index, "input_json_delta", partial_json=arguments[at : at + FRAGMENT_LENGTH])
