"""A reply while it is being written: what watchers have seen, and what is to be stored."""

import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone

from chat.claude.history import ApiMessage
from chat.claude.response import Response
from chat.events import USAGE_FIELDS, Delta, Done, Error, Reset
from chat.models import Message, ModelCall
from chat.turns.feed import Feed
from chat.turns.prompt import prompt_version
from chat.turns.queue import Job


@dataclass(frozen=True)
class Ending:
    state: str
    code: str = ""
    retryable: bool = True

    def event(self, usage: dict[str, int]) -> Done | Error:
        return Error(self.code, self.retryable) if self.code else Done(self.state, usage)


def failed(code: str, *, retryable: bool = True) -> Ending:
    return Ending(Message.State.FAILED, code, retryable)


STOPPED = Ending(Message.State.STOPPED)
INTERRUPTED = failed("interrupted")


@dataclass
class Call:
    round: int
    model: str
    text_before: str
    response: Response = field(default_factory=Response)
    started_at: datetime = field(default_factory=timezone.now)
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    error: str = ""
    shown: bool = False
    # Blank text waits for real text, so that a call which fails after a mere space can be retried unseen.
    blank: str = ""


@dataclass(frozen=True)
class Snapshot:
    """A copy that a database thread can write while the reply goes on."""

    turn_id: int
    reply_id: int
    text: str
    content: list[ApiMessage]
    order_numbers: list[str]
    calls: list[ModelCall]


class Reply:
    def __init__(self, job: Job, feed: Feed) -> None:
        self.job = job
        self.feed = feed
        self.rounds: list[ApiMessage] = []
        self.order_numbers: list[str] = []
        self.calls: list[Call] = []
        self._open_call: Call | None = None

    def begin_call(self, round_number: int, model: str) -> Call:
        self._open_call = Call(round_number, model, self.feed.text)
        self.calls.append(self._open_call)
        return self._open_call

    def show(self, text: str) -> bool:
        call = self.calls[-1]
        if not call.shown:
            call.blank += text
            if not text.strip():
                return False
            text = "\n\n" + call.blank.lstrip("\n") if call.text_before else call.blank
            call.shown = True
        if text:
            self.feed.append(Delta(text))
        return bool(text)

    def keep_call(self) -> list[dict[str, Any]]:
        """Make the open call's content a round of the reply, and give its blocks."""
        self.rounds = self._content()
        self._open_call = None
        return self.rounds[-1]["content"]  # type: ignore[no-any-return]

    def discard_call(self, text_to_keep: str) -> None:
        self._open_call = None
        if self.feed.text != text_to_keep:
            self.feed.append(Reset(text_to_keep))

    def _content(self) -> list[ApiMessage]:
        rounds = [{**message, "content": list(message["content"])} for message in self.rounds]
        if self._open_call:
            rounds.append({"role": "assistant", "content": self._open_call.response.blocks()})
        return rounds

    def usage(self) -> dict[str, int]:
        return {name: sum(call.response.usage[name] for call in self.calls) for name in USAGE_FIELDS}

    def snapshot(self) -> Snapshot:
        calls = [self._row(number, call) for number, call in enumerate(self.calls, 1)]
        return Snapshot(
            self.job.turn.pk,
            self.job.reply_id,
            self.feed.text,
            self._content(),
            list(self.order_numbers),
            calls,
        )

    def _row(self, number: int, call: Call) -> ModelCall:
        first_token_at = call.response.first_token_at
        return ModelCall(
            turn_id=self.job.turn.pk,
            number=number,
            round=call.round,
            model=call.model,
            prompt_version=prompt_version(),
            request_id=call.response.request_id,
            started_at=call.started_at,
            first_token_ms=None if first_token_at is None else round((first_token_at - call.started) * 1000),
            duration_ms=round(((call.ended or time.monotonic()) - call.started) * 1000),
            stop_reason=call.response.stop_reason[:50],
            error=call.error,
            **call.response.usage,
        )
