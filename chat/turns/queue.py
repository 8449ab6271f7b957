"""Stores messages and decides which turn runs. Each function holds the conversation's row lock."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from textwrap import shorten
from uuid import UUID

from django.db import transaction
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from chat import access, limits
from chat.access import Customer
from chat.models import Controls, Conversation, Message, Turn
from chat.photos import store as photos
from chat.refusals import Refusal
from chat.turns import history, prompt

# Names this process in leases.
PROCESS = secrets.token_hex(8)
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
    # Why it must fail at once: a limit was reached while it was queued.
    obstacle: str = ""


@dataclass(frozen=True)
class Accepted:
    turn_id: int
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
        for turn_id in conversation.messages.filter(client_id=client_id).values_list("turn_id", flat=True):
            return Accepted(turn_id, repeated=True)
    controls = Controls.current()
    _check_limits(conversation, controls)
    unfinished = {turn.state: turn for turn in conversation.turns.unfinished()}
    if turn := unfinished.get(Turn.State.QUEUED):
        _join(turn, origin)
    else:
        turn = _create_turn(conversation, origin)
    message = Message.objects.create(
        conversation=conversation,
        turn=turn,
        role=Message.Role.CUSTOMER,
        text=text,
        content=[prompt.customer_message(text, photo_ids, controls.current_notice)],
        client_id=client_id,
    )
    photos.attach(customer, message, photo_ids)
    conversation.title = conversation.title or first_words(text or _("Photo"))
    conversation.updated_at = timezone.now()
    conversation.save(update_fields=["title", "updated_at"])
    return Accepted(
        turn.pk, None if Turn.State.RUNNING in unfinished else start(turn, conversation, customer)
    )


def _check_limits(conversation: Conversation, controls: Controls) -> None:
    limits.count_message(conversation.customer_id)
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


def _create_turn(conversation: Conversation, origin: str) -> Turn:
    return Turn.objects.create(
        conversation=conversation, origin=origin, language=get_language() or "en", lease_until=lease_end()
    )


@transaction.atomic
def try_again(customer: Customer, conversation_id: UUID, origin: str) -> Accepted:
    """Answer the last question anew, in a bubble of its own."""
    conversation = access.conversation(customer, conversation_id, lock=True)
    last = conversation.messages.last()
    # A stop leaves the messages of the queued turn without any reply.
    unanswered = last and last.role == Message.Role.CUSTOMER and last.in_history
    if not last or not (unanswered or last.can_try_again) or conversation.turns.unfinished().exists():
        raise Refusal(409, "nothing_to_retry", _("There is no reply to try again."))
    _check_limits(conversation, Controls.current())
    if not unanswered:
        last.in_history = False
        last.save(update_fields=["in_history"])
    turn = _create_turn(conversation, origin)
    return Accepted(turn.pk, start(turn, conversation, customer))


def start(turn: Turn, conversation: Conversation, customer: Customer) -> Job:
    turn.state, turn.lease_holder, turn.lease_until = Turn.State.RUNNING, PROCESS, lease_end()
    turn.save(update_fields=["state", "lease_holder", "lease_until"])
    exchanges = history.load(conversation)
    reply = Message.objects.create(
        conversation=conversation, turn=turn, role=Message.Role.ASSISTANT, state=Message.State.STREAMING
    )
    return Job(turn, conversation, customer, reply.pk, exchanges)


def lock(conversation_id: UUID) -> Conversation | None:
    """For the engine's own work on a turn, whose owner was checked when it was queued."""
    found = Conversation.objects.select_for_update().filter(pk=conversation_id)  # noqa: TID251
    return next(iter(found), None)


def start_next(conversation: Conversation) -> Job | None:
    unfinished = list(conversation.turns.unfinished())
    if [turn.state for turn in unfinished] != [Turn.State.QUEUED]:
        return None
    job = start(unfinished[0], conversation, conversation.customer)
    job.obstacle = limits.obstacle(conversation.customer_id)
    return job


@dataclass(frozen=True)
class Stopped:
    running: list[int]
    dropped: list[int]


@transaction.atomic
def request_stop(conversation_id: UUID, only: list[int] | None = None) -> Stopped:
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
    return Stopped(running, dropped)
