"""Puts replies in front of a reviewer. Call these in the transaction that stores the cause."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from chat.models import Conversation, Reason, Review, ToolCall, order_key

Outcome = ToolCall.Outcome

# An order that is not found, or an unclear number, is a tool doing its job.
REASON_FOR_OUTCOME: dict[str, Reason] = {
    Outcome.NOT_YOURS: Reason.NOT_YOURS,
    Outcome.ERROR: Reason.TOOL_ERROR,
    Outcome.INVALID: Reason.TOOL_ERROR,
    Outcome.UNKNOWN_TOOL: Reason.TOOL_ERROR,
}
# One attempt is most likely a typing error.
ATTEMPTS_TO_FLAG = 2
ATTEMPTS_REMEMBERED = timedelta(hours=24)


def add(conversation_id: UUID, turn_id: int, reason: Reason) -> None:
    """A reply waits once. A reason that arises after a verdict queues it anew."""
    Review.objects.update_or_create(
        conversation_id=conversation_id, turn_id=turn_id, verdict="", defaults={reason.value: True}
    )


def withdraw(turn_id: int, reason: Reason) -> None:
    waiting = Review.objects.filter(turn_id=turn_id, verdict="")
    if waiting.update(**{reason.value: False}):
        waiting.filter(**dict.fromkeys(Reason.values, False)).delete()


def flag_if_repeated(conversation: Conversation) -> None:
    """Recent attempts in the customer's other conversations count, or a new chat would wipe the slate."""
    attempts = ToolCall.objects.filter(
        customer_id=conversation.customer_id, outcome=Outcome.NOT_YOURS
    ).filter(Q(conversation=conversation) | Q(started_at__gt=timezone.now() - ATTEMPTS_REMEMBERED))
    if conversation.flagged:
        return
    # The model may ask again for an order that was prefetched. The customer still tried only once.
    tries = {(turn, order_key(str(given))) for turn, given in attempts.values_list("turn", "input")}
    if len(tries) >= ATTEMPTS_TO_FLAG:
        conversation.flagged = True
        conversation.save(update_fields=["flagged"])
