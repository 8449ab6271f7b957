"""Puts replies in front of a reviewer. Call these in the transaction that stores the cause."""

from uuid import UUID

from chat.models import Reason, Review, ToolCall

Outcome = ToolCall.Outcome

# An order that is not found, or an unclear number, is a tool doing its job.
REASON_FOR_OUTCOME: dict[str, Reason] = {
    Outcome.NOT_YOURS: Reason.NOT_YOURS,
    Outcome.ERROR: Reason.TOOL_ERROR,
    Outcome.TIMED_OUT: Reason.TOOL_ERROR,
    Outcome.INVALID: Reason.TOOL_ERROR,
    Outcome.UNKNOWN_TOOL: Reason.TOOL_ERROR,
}


def add(conversation_id: UUID, turn_id: int, reason: Reason) -> None:
    """A reply waits once. A reason that arises after a verdict queues it anew."""
    Review.objects.update_or_create(
        conversation_id=conversation_id, turn_id=turn_id, verdict="", defaults={reason.value: True}
    )


def withdraw(turn_id: int, reason: Reason) -> None:
    waiting = Review.objects.filter(turn_id=turn_id, verdict="")
    if waiting.update(**{reason.value: False}):
        waiting.filter(**dict.fromkeys(Reason.values, False)).delete()
