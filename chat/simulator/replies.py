"""The vocabulary in which a test scripts what the simulator sends."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from .content import Json

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Pause:
    seconds: float


class Gate:
    """Holds a reply until `open()` is called, from any thread."""

    def __init__(self) -> None:
        self.reached = threading.Event()
        self._opened: Future[None] = Future()
        # A running future cannot be cancelled, so a client that leaves does not spoil the gate.
        self._opened.set_running_or_notify_cancel()

    def open(self) -> None:
        with suppress(InvalidStateError):
            self._opened.set_result(None)

    async def hold(self) -> None:
        self.reached.set()
        await asyncio.wrap_future(self._opened)


class Text:
    """A text block with exactly these deltas. A callable gives its delta at the moment of sending."""

    def __init__(self, *deltas: str | Callable[[], str] | Pause | Gate) -> None:
        self.deltas = deltas


@dataclass(frozen=True)
class ToolUse:
    name: str
    input: Any = None
    id: str | None = None
    raw_json: str | None = None


@dataclass(frozen=True)
class Thinking:
    text: str = ""


@dataclass(frozen=True)
class Block:
    content: Json


@dataclass(frozen=True)
class Event:
    name: str
    data: Json | str | None = None


class Cut:
    """Drops the TCP connection in mid-body."""


class Stall:
    """Sends nothing more and keeps the connection open."""


class CleanClose:
    """Ends the body properly, without `message_stop`."""


@dataclass(frozen=True)
class ErrorEvent:
    type: str = "overloaded_error"
    message: str = "Overloaded"


@dataclass(frozen=True)
class HttpError:
    status: int
    type: str | None = None
    message: str = "Simulated error"
    retry_after: float | str | None = None
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def body(self, request_id: str) -> Json:
        error: Json = {
            "type": self.type or ERROR_TYPES.get(self.status, "api_error"),
            "message": self.message,
        }
        if self.code:
            error |= {"error_code": self.code, "details": {"error_code": self.code}}
        return {"type": "error", "error": error, "request_id": request_id}


@dataclass(frozen=True)
class RawBody:
    body: str | bytes
    content_type: str = "text/html"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # Repeats the body until the client leaves.
    endless: bool = False


ContentPart = Text | ToolUse | Thinking | Block
Step = Event | Pause | Gate
AUTO = "<auto>"


def split_words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


class Reply:
    def __init__(
        self,
        *blocks: str | ContentPart | Step,
        stop_reason: str | None = AUTO,
        pace: float | None = None,
        delay: float = 0.0,
        usage: Json | None = None,
        container: str | Json | None = None,
        fault: Cut | Stall | CleanClose | ErrorEvent | None = None,
        interleave: bool = False,
        id: str | None = None,
    ) -> None:
        self.blocks = [Text(*split_words(block)) if isinstance(block, str) else block for block in blocks]
        if stop_reason == AUTO:
            stop_reason = "tool_use" if any(isinstance(block, ToolUse) for block in blocks) else "end_turn"
        self.stop_reason = stop_reason
        self.pace = pace
        self.delay = delay
        self.usage = usage or {}
        self.container = container
        self.fault = fault
        self.interleave = interleave
        self.id = id

    def gates(self) -> list[Gate]:
        deltas = [delta for block in self.blocks if isinstance(block, Text) for delta in block.deltas]
        return [part for part in (*self.blocks, *deltas) if isinstance(part, Gate)]


Answer = Reply | HttpError | RawBody
Script = Answer | Callable[[Json], Answer]
