"""Writes replies: in one batch while they run, once when they end, and for a process that died."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from chat import accounting, review, rows
from chat.bus import PROCESS
from chat.conf import conf
from chat.events import USAGE_FIELDS, Done, Error, Event, Source, ToolFinished
from chat.help.sources import sources_of
from chat.models import Conversation, Message, ModelCall, Reason, ToolCall, Turn
from chat.privacy import spend
from chat.turns import history, queue, server_tools
from chat.turns.queue import Job
from chat.turns.reply import INTERRUPTED, STOPPED, Ending, Snapshot

logger = logging.getLogger(__name__)

_OURS: dict[str, Any] = {"lease_holder": PROCESS, "lease_until__isnull": False}


def _write(snapshots: list[Snapshot], bill: accounting.Bill = accounting.NO_BILL) -> None:
    as_json = Message._meta.get_field("content").get_prep_value
    # bulk_update builds a CASE per row and field, which costs far more than the write itself.
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {Message._meta.db_table} "
            "SET text = %s, content = %s, order_numbers = %s, article_ids = %s WHERE id = %s",
            [
                (one.text, *map(as_json, (one.content, one.order_numbers, one.article_ids)), one.reply_id)
                for one in snapshots
            ],
        )
    accounting.book([call for snapshot in snapshots for call in snapshot.calls], bill)


@transaction.atomic
def save_progress(snapshots: list[Snapshot]) -> dict[int, bool]:
    """Save and renew the leases. Gives, for each turn that is still ours, whether a stop was requested."""
    ours = {**_OURS, "pk__in": [one.turn_id for one in snapshots]}
    held = dict(rows.values(Turn, "pk", "stop_requested", lock=True, **ours))
    rows.update(Turn, ours, lease_until=queue.lease_end())
    _write([snapshot for snapshot in snapshots if snapshot.turn_id in held])
    return held


@transaction.atomic
def trim_history(job: Job, tokens: int) -> list[history.Exchange]:
    """Without the lease it trims nothing: later turns may have moved the start of the history."""
    queue.lock(job.conversation.pk)
    if not Turn.objects.filter(pk=job.turn.pk, **_OURS).exists():
        return job.history
    return history.trim(job.conversation, job.history, tokens)


@dataclass(frozen=True)
class Finished:
    saved: bool
    next_job: Job | None = None
    sources: Sequence[Source] = ()


@transaction.atomic
def finish(
    conversation_id: UUID, snapshot: Snapshot, ending: Ending, last_event: int, go_on: bool
) -> Finished:
    conversation = queue.lock(conversation_id)
    if conversation is None or not rows.update(
        Turn,
        {**_OURS, "pk": snapshot.turn_id},
        state=Turn.State.FINISHED,
        lease_until=None,
        last_event=last_event,
    ):
        if not Turn.objects.filter(pk=snapshot.turn_id).exists():
            spend.book_erased(snapshot.calls, snapshot.bill)
        return Finished(saved=False)
    _write([snapshot], accounting.NO_BILL if ending.outage else snapshot.bill)
    _close(conversation_id, snapshot.turn_id, ending)
    server_tools.log_calls(
        conversation, snapshot.turn_id, server_tools.rounds_of(snapshot.content) + snapshot.discarded
    )
    if snapshot.container_id != conversation.container_id:
        conversation.container_id = snapshot.container_id
        conversation.save(update_fields=["container_id"])
    if ending.state == Message.State.REFUSED:
        # With the question left in, every later turn would be refused too.
        asked = _unanswered(conversation_id, snapshot.reply_id)
        Message.objects.filter(pk__in=[*asked, snapshot.reply_id]).update(in_history=False)
    sources = sources_of(Message.objects.get(pk=snapshot.reply_id)) if snapshot.article_ids else []
    return Finished(True, queue.start_next(conversation) if go_on else None, sources)


def _unanswered(conversation_id: UUID, reply_id: int) -> list[int]:
    """All that came since the last real answer. A reply that failed or was stopped cleared no question."""
    earlier = Message.objects.filter(conversation_id=conversation_id, in_history=True, pk__lt=reply_id)
    answers = earlier.filter(state__in=[Message.State.COMPLETE, Message.State.TRUNCATED])
    last_answer = answers.exclude(role=Message.Role.CUSTOMER).values_list("pk", flat=True).last()
    return list(earlier.filter(pk__gt=last_answer or 0).values_list("pk", flat=True))


def _close(conversation_id: UUID, turn_id: int, ending: Ending) -> None:
    rows.update(
        Message,
        {"turn_id": turn_id, "state": Message.State.STREAMING},
        state=ending.state,
        error_code=ending.code,
        retryable=ending.retryable,
    )
    if ending.state != Message.State.COMPLETE:
        ToolCall.objects.filter(turn_id=turn_id, outcome=ToolCall.Outcome.RUNNING).update(
            outcome=ToolCall.Outcome.INTERRUPTED
        )
    if ending.state == Message.State.FAILED:
        review.add(conversation_id, turn_id, Reason.FAILED)


def neglected_conversations(running_here: Collection[int]) -> set[UUID]:
    """Those with a turn whose process died, or with a queued turn that nothing will start."""
    unfinished = list(Turn.objects.unfinished().values_list("pk", "conversation_id", "state", "lease_until"))
    now = timezone.now()
    attended = {
        conversation_id
        for pk, conversation_id, state, lease_until in unfinished
        if state == Turn.State.RUNNING and (pk in running_here or (lease_until and lease_until > now))
    }
    return {conversation_id for _, conversation_id, _, _ in unfinished} - attended


def others_are_unfinished(running_here: Collection[int]) -> bool:
    return any(pk not in running_here for pk in Turn.objects.unfinished().values_list("pk", flat=True))


def recently_active(seconds: float) -> list[UUID]:
    """Conversations that may have changed in that time: two replies can follow the last message."""
    since = timezone.now() - timedelta(seconds=seconds + 2 * conf().turn_seconds + 60)
    return list(Conversation.objects.filter(updated_at__gte=since).values_list("pk", flat=True))  # noqa: TID251


@transaction.atomic
def recover(conversation_id: UUID) -> Job | None:
    """End the turn whose lease has run out, keeping the text last saved, and start the queued one."""
    conversation = queue.lock(conversation_id)
    if conversation is None:
        return None
    expired = conversation.turns.select_for_update().filter(
        state=Turn.State.RUNNING, lease_until__lte=timezone.now()
    )
    for turn in expired:
        logger.warning("Turn lost its process: conversation=%s turn=%s", conversation_id, turn.pk)
        turn.state, turn.lease_until = Turn.State.FINISHED, None
        turn.save(update_fields=["state", "lease_until"])
        _close(conversation_id, turn.pk, STOPPED if turn.stop_requested else INTERRUPTED)
        for reply in turn.messages.filter(role=Message.Role.ASSISTANT):
            server_tools.log_calls(conversation, turn.pk, server_tools.rounds_of(reply.content))
    return queue.start_next(conversation)


StoredReply = tuple[list[Event], str, Done | Error]


def stored_replies(turn_ids: Collection[int]) -> dict[int, StoredReply]:
    """What to tell watchers of those of these turns that are over: tool calls, text and the last event."""
    unfinished = set(Turn.objects.unfinished().values_list("pk", flat=True))
    return {turn_id: _stored_reply(turn_id) for turn_id in turn_ids if turn_id not in unfinished}


def _stored_reply(turn_id: int) -> StoredReply:
    totals = ModelCall.objects.filter(turn_id=turn_id).aggregate(**{name: Sum(name) for name in USAGE_FIELDS})
    usage = {name: total or 0 for name, total in totals.items()}
    reply = Message.objects.filter(turn_id=turn_id, role=Message.Role.ASSISTANT).first()
    if reply is None:
        return [], "", STOPPED.event(usage)
    calls = ToolCall.objects.filter(turn_id=turn_id, ran_by="").exclude(result="").order_by("pk")
    # As they were told at the time, whatever a tool did after the reply had stopped waiting for it.
    tools: list[Event] = [
        ToolFinished(call.name, call.input, call.outcome == ToolCall.Outcome.OK and not call.late_result)
        for call in calls
    ]
    ending = Ending(reply.state, reply.error_code, reply.retryable)
    return tools, reply.text, ending.event(usage, sources_of(reply))
