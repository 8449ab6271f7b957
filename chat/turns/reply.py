"""A reply while it is being written: what watchers have seen, and what is to be stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from chat import accounting
from chat.accounting import Bill, Charge
from chat.claude.history import ApiMessage
from chat.events import USAGE_FIELDS, Delta, Done, Error, Reset, Source
from chat.models import Message, ModelCall
from chat.turns.feed import Feed
from chat.turns.prompt import prompt_version
from chat.turns.queue import Job
from chat.turns.server_tools import Rounds

# About the size of the system prompt and the tools, for a call that ends before it reports its usage.
PROMPT_TOKENS = 1500


@dataclass(frozen=True)
class Ending:
    state: str
    code: str = ""
    retryable: bool = True
    # It failed through no doing of the customer's, so none of its calls counts against their budget.
    outage: bool = False

    def event(self, usage: dict[str, int], sources: Sequence[Source] = ()) -> Done | Error:
        return Error(self.code, self.retryable) if self.code else Done(self.state, usage, list(sources))


def failed(code: str, *, retryable: bool = True, outage: bool = True) -> Ending:
    return Ending(Message.State.FAILED, code, retryable, outage)


STOPPED = Ending(Message.State.STOPPED)
INTERRUPTED = failed("interrupted")


@dataclass
class Call(accounting.Call):
    text_before: str = ""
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
    article_ids: list[int]
    calls: list[ModelCall]
    bill: Bill
    container_id: str
    # Blocks of calls that are no part of the reply, although the API may have run tools for them.
    discarded: Rounds


class Reply:
    def __init__(self, job: Job, feed: Feed) -> None:
        self.job = job
        self.feed = feed
        self.rounds: list[ApiMessage] = []
        self.order_numbers: list[str] = []
        self.article_ids: list[int] = []
        self.calls: list[Call] = []
        self.container_id = job.conversation.container_id
        self._open_call: Call | None = None
        self._discarded: Rounds = []

    def begin_call(self, round_number: int, model: str) -> Call:
        job = self.job
        charge = Charge(
            ModelCall.Purpose.REPLY, job.customer.pk, job.conversation.pk, job.turn.pk, prompt_version()
        )
        tokens = PROMPT_TOKENS + sum(exchange.tokens for exchange in job.history)
        self._open_call = Call(
            charge, model, tokens, len(self.calls) + 1, round_number, text_before=self.feed.text
        )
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
        self._discarded.append((self.calls[-1].round, self.calls[-1].response.blocks()))
        self._open_call = None
        if self.feed.text != text_to_keep:
            self.feed.append(Reset(text_to_keep))

    def _content(self) -> list[ApiMessage]:
        rounds = [{**message, "content": list(message["content"])} for message in self.rounds]
        if self._open_call:
            rounds.append({"role": "assistant", "content": self._open_call.response.blocks()})
        return rounds

    def usage(self) -> dict[str, int]:
        usages = [call.usage() for call in self.calls]
        return {name: sum(usage[name] for usage in usages) for name in USAGE_FIELDS}

    def snapshot(self) -> Snapshot:
        rows = [call.row() for call in self.calls]
        owed = sum(
            (row.cost for row, call in zip(rows, self.calls, strict=True) if not call.outage), Decimal(0)
        )
        return Snapshot(
            turn_id=self.job.turn.pk,
            reply_id=self.job.reply_id,
            text=self.feed.text,
            content=self._content(),
            order_numbers=list(self.order_numbers),
            article_ids=list(dict.fromkeys(self.article_ids)),
            calls=rows,
            bill=Bill(self.job.customer.pk, owed),
            container_id=self.container_id,
            discarded=list(self._discarded),
        )
