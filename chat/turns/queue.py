"""Stores messages and decides which turn runs. Each function holds the conversation's row lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from textwrap import shorten
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from chat import access, bus, cases, limits, rows
from chat.access import Customer
from chat.bus import PROCESS
from chat.models import Controls, Conversation, Message, Turn
from chat.photos import store as photos
from chat.refusals import Refusal
from chat.turns import history, prompt
from chat.turns.history import Question

LEASE = timedelta(seconds=15)
MAX_WAITING_MESSAGES = 20


@dataclass
class Job:
    """A turn that this process holds the lease of, with all that it needs to run."""

    turn: Turn
    conversation: Conversation
    customer: Customer
    reply_id: int
    history: list[history.Exchange]
    question: Question
    # Why it must fail at once: a limit was reached while it was queued.
    obstacle: str = ""


@dataclass(frozen=True)
class Accepted:
    # None if the message is for staff, and the assistant will not answer it.
    turn_id: int | None
    job: Job | None = None
    repeated: bool = False


def lease_end() -> datetime:
    return timezone.now() + LEASE


@transaction.atomic
def add_message(
    customer: Customer,
    conversation_id: UUID,
    text: str,
    client_id: str,
    origin: str,
    photo_ids: Sequence[UUID] = (),
) -> Accepted:
    conversation = access.conversation(customer, conversation_id, lock=True)
    if client_id:
        for (turn_id,) in rows.values(
            Message, "turn_id", conversation_id=conversation.pk, client_id=client_id
        ):
            return Accepted(turn_id, repeated=True)
    controls = Controls.current()
    limits.count_message(customer.pk)
    turn, is_next = (
        (None, False) if _is_for_staff(conversation, controls) else _queue(conversation, controls, origin)
    )
    content = prompt.customer_message(
        text, photo_ids, controls.current_notice, cases.state_for_the_model(conversation)
    )
    message = rows.insert(
        Message(
            conversation_id=conversation.pk,
            turn_id=turn.pk if turn else None,
            role=Message.Role.CUSTOMER,
            text=text,
            content=[content],
            client_id=client_id,
        )
    )
    photos.attach(customer, message, photo_ids)
    conversation.title = conversation.title or first_words(text or _("Photo"))
    cases.note_customer_message(conversation)
    _touch(conversation)
    if turn is None:
        return Accepted(None)
    return Accepted(turn.pk, start(turn, conversation, customer) if is_next else None)


def _is_for_staff(conversation: Conversation, controls: Controls) -> bool:
    if conversation.status == Conversation.Status.WAITING:
        # With the assistant out of action, whoever waits must still be able to say what is wrong.
        return bool(limits.obstacle(conversation.customer_id, controls))
    return conversation.status == Conversation.Status.WITH_STAFF


def _queue(conversation: Conversation, controls: Controls, origin: str) -> tuple[Turn, bool]:
    """The turn that will answer, and whether it may start at once."""
    _check_limits(conversation, controls)
    unfinished = {turn.state: turn for turn in unfinished_turns(conversation)}
    if turn := unfinished.get(Turn.State.QUEUED):
        _join(turn, origin)
    is_next = Turn.State.RUNNING not in unfinished
    return turn or _create_turn(conversation, origin, is_next), is_next


def _touch(conversation: Conversation) -> None:
    if conversation.status == Conversation.Status.RESOLVED:
        conversation.status = Conversation.Status.ASSISTANT
    conversation.updated_at, conversation.language = timezone.now(), get_language() or ""
    rows.save(conversation, "title", "status", "language", "updated_at")


def _check_limits(conversation: Conversation, controls: Controls) -> None:
    if obstacle := limits.obstacle(conversation.customer_id, controls):
        raise limits.refusal_for(obstacle)
    limits.check_running_replies(conversation.customer_id, conversation.pk)


def first_words(text: str) -> str:
    # Chinese and Japanese have no spaces to break at.
    return shorten(text[:200], 60, placeholder="…").removeprefix("…") or text[:59] + "…"


def _join(turn: Turn, origin: str) -> None:
    if turn.messages.count() >= MAX_WAITING_MESSAGES:
        raise Refusal(
            429, "too_many_waiting", _("Please wait for the reply before you send more."), retry_after=5
        )
    # Whoever asked for a reply in the background is owed it, even if the others leave.
    if origin == Turn.Origin.BACKGROUND:
        turn.origin = origin
        turn.save(update_fields=["origin"])


def _create_turn(conversation: Conversation, origin: str, is_next: bool) -> Turn:
    turn = Turn(
        conversation_id=conversation.pk,
        customer_key=str(conversation.customer_id),
        origin=origin,
        language=get_language() or "en",
        lease_until=lease_end(),
    )
    if is_next:
        turn.state, turn.lease_holder = Turn.State.RUNNING, PROCESS
    return rows.insert(turn)


def unfinished_turns(conversation: Conversation) -> list[Turn]:
    return rows.find(Turn, conversation_id=conversation.pk, lease_until__isnull=False)


@transaction.atomic
def try_again(customer: Customer, conversation_id: UUID, origin: str) -> Accepted:
    """Answer the last question anew, in a bubble of its own."""
    conversation = access.conversation(customer, conversation_id, lock=True)
    if conversation.status == Conversation.Status.WITH_STAFF:
        raise cases.with_staff()
    last = conversation.messages.last()
    # A stop leaves the messages of the queued turn without any reply.
    unanswered = last and last.role == Message.Role.CUSTOMER and last.in_history
    if not last or not (unanswered or last.can_try_again) or conversation.turns.unfinished().exists():
        raise Refusal(409, "nothing_to_retry", _("There is no reply to try again."))
    controls = Controls.current()
    limits.count_message(customer.pk)
    _check_limits(conversation, controls)
    if not unanswered:
        last.in_history = False
        last.save(update_fields=["in_history"])
    # The date, the notice or the state of a case may have changed since it was asked.
    if asked := conversation.messages.filter(role=Message.Role.CUSTOMER, in_history=True).last():
        context = prompt.context_block(controls.current_notice, cases.state_for_the_model(conversation))
        asked.content[0]["content"][0] = context
        asked.save(update_fields=["content"])
    _touch(conversation)
    turn = _create_turn(conversation, origin, is_next=True)
    return Accepted(turn.pk, start(turn, conversation, customer))


def start(turn: Turn, conversation: Conversation, customer: Customer) -> Job:
    if turn.state == Turn.State.QUEUED:
        turn.state, turn.lease_holder, turn.lease_until = Turn.State.RUNNING, PROCESS, lease_end()
        rows.save(turn, "state", "lease_holder", "lease_until")
    exchanges, question = history.load(conversation)
    reply = Message(
        conversation_id=conversation.pk,
        turn_id=turn.pk,
        role=Message.Role.ASSISTANT,
        state=Message.State.STREAMING,
    )
    return Job(turn, conversation, customer, rows.insert(reply).pk, exchanges, question)


def lock(conversation_id: UUID) -> Conversation | None:
    """For the engine's own work on a turn, whose owner was checked when it was queued."""
    return next(iter(rows.find(Conversation, pk=conversation_id, lock=True)), None)


def start_next(conversation: Conversation) -> Job | None:
    unfinished = unfinished_turns(conversation)
    if [turn.state for turn in unfinished] != [Turn.State.QUEUED]:
        return None
    job = start(unfinished[0], conversation, conversation.customer)
    job.obstacle = limits.obstacle(conversation.customer_id)
    return job


@transaction.atomic
def request_stop(conversation_id: UUID, only: list[int] | None = None) -> None:
    """Mark the running turn, for whichever process runs it, and drop the queued one. Messages stay."""
    lock(conversation_id)
    turns = Turn.objects.unfinished().filter(conversation_id=conversation_id)
    states = dict((turns if only is None else turns.filter(pk__in=only)).values_list("pk", "state"))
    running = [pk for pk, state in states.items() if state == Turn.State.RUNNING]
    dropped = [pk for pk, state in states.items() if state == Turn.State.QUEUED]
    Turn.objects.filter(pk__in=running).update(stop_requested=True)
    Turn.objects.filter(pk__in=dropped).update(
        stop_requested=True, state=Turn.State.FINISHED, lease_until=None
    )
    if states:
        bus.publish_on_commit("stop", running=running, dropped=dropped)
