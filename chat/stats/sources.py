"""The tables that are too large to count at each view, and what is counted in them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, DateField, Exists, Model, OuterRef, QuerySet
from django.db.models.functions import Cast

from chat.models import Case, Conversation, ModelCall, ToolCall
from chat.stats import timings

Days = defaultdict[date, Counter[str]]


@dataclass(frozen=True)
class Source:
    name: str
    model: type[Model]
    time: str
    # Gives (day, key, amount) for rows that carry their UTC `day`. A key holds nobody's words.
    entries: Callable[[QuerySet[Any]], Iterator[tuple[date, str, int]]]
    # Grows with each new row.
    position: str = "id"
    # An indexed field that is never behind `position`.
    index: str = "id"
    # The field with the turn that may still change a row, if any may.
    turn: str = ""
    # The field with the conversation, if a row is deleted with that.
    conversation: str = ""

    def after(self, position: str) -> QuerySet[Any]:
        beyond = {f"{name}__gt": position for name in (self.position, self.index) if position}
        # A row without a position yet, such as an unclaimed case, is counted once it has one.
        return self.model._default_manager.filter(**beyond, **{f"{self.position}__isnull": False})

    def count(self, rows: QuerySet[Any]) -> Days:
        days: Days = defaultdict(Counter)
        # On SQLite, TruncDate would call Python for every row.
        for day, key, amount in self.entries(rows.annotate(day=Cast(self.time, DateField()))):
            days[day][key] += amount
        return days


def _conversations(rows: QuerySet[Any]) -> Iterator[tuple[date, str, int]]:
    for day, amount in rows.values("day").annotate(amount=Count("*")).values_list("day", "amount"):
        yield day, "started", amount


def _tool_calls(rows: QuerySet[Any]) -> Iterator[tuple[date, str, int]]:
    yield from (
        rows.values("day", "outcome").annotate(amount=Count("*")).values_list("day", "outcome", "amount")
    )


def _model_calls(rows: QuerySet[Any]) -> Iterator[tuple[date, str, int]]:
    calls = rows.values_list(
        *("day", "purpose", "model", "error", "first_token_ms", "duration_ms"),
        *("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"),
    )
    for day, purpose, model, error, first_token, total, fresh, written, read in calls.iterator():
        # Not in SQL, where the index on purpose would win over the short range of ids.
        if purpose != ModelCall.Purpose.REPLY or error:
            continue
        yield day, "prompt_tokens", fresh + written + read
        yield day, "cached_tokens", read
        yield day, f"total {timings.bucket(total)} {model}", 1
        if first_token is not None:
            yield day, f"first_token {timings.bucket(first_token)} {model}", 1


def _handoffs(rows: QuerySet[Any]) -> Iterator[tuple[date, str, int]]:
    """A conversation counts once, on the day when it started, so that no day's rate can pass 100%."""
    earlier = Case.objects.requested().filter(conversation=OuterRef("conversation"), pk__lt=OuterRef("pk"))
    firsts = rows.requested().filter(~Exists(earlier))  # type: ignore[attr-defined]
    by_start = firsts.values(started=Cast("conversation__created_at", DateField()))
    for day, amount in by_start.annotate(amount=Count("*")).values_list("started", "amount"):
        yield day, "asked", amount


def _waits(rows: QuerySet[Any]) -> Iterator[tuple[date, str, int]]:
    claims = rows.requested().values_list("day", "opened_at", "claimed_at")  # type: ignore[attr-defined]
    for day, opened, claimed in claims.iterator():
        yield day, str(timings.bucket(round((claimed - opened).total_seconds() * 1000))), 1


CONVERSATIONS = Source(
    "conversations",
    Conversation,
    "created_at",
    _conversations,
    position="created_at",
    index="updated_at",
    conversation="pk",
)
TOOL_CALLS = Source("tool_calls", ToolCall, "started_at", _tool_calls, turn="turn")
MODEL_CALLS = Source("model_calls", ModelCall, "started_at", _model_calls, turn="turn")
HANDOFFS = Source("handoffs", Case, "opened_at", _handoffs, conversation="conversation")
WAITS = Source(
    "waits",
    Case,
    "claimed_at",
    _waits,
    position="claimed_at",
    index="claimed_at",
    conversation="conversation",
)
ALL = (CONVERSATIONS, TOOL_CALLS, MODEL_CALLS, HANDOFFS, WAITS)
