"""Flags a customer who keeps asking for other people's orders."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from chat.models import Conversation, Message, ToolCall
from chat.orders.mentions import mentions
from chat.orders.spelling import loose_key, without_label

# One attempt is most likely a typing error.
ATTEMPTS_TO_FLAG = 2
ATTEMPTS_REMEMBERED = timedelta(hours=24)


def flag_if_repeated(conversation: Conversation) -> None:
    """Recent attempts in the customer's other conversations count, or a new chat would wipe the slate."""
    if conversation.flagged:
        return
    lookups = ToolCall.objects.filter(
        Q(conversation=conversation) | Q(started_at__gt=timezone.now() - ATTEMPTS_REMEMBERED),
        customer_id=conversation.customer_id,
        outcome=ToolCall.Outcome.NOT_YOURS,
    )
    # The model may ask again for an order that was prefetched. The customer still tried only once.
    tries = {
        (turn_id, _key(str(given.get("order_id", given))))
        for turn_id, given in lookups.values_list("turn", "input")
    }
    if sum(_is_plain_request(turn_id, key) for turn_id, key in tries) >= ATTEMPTS_TO_FLAG:
        conversation.flagged = True
        conversation.save(update_fields=["flagged"])


def _key(typed: str) -> str:
    return loose_key(without_label(typed))


def _is_plain_request(turn_id: int | None, key: str) -> bool:
    """Mere digits may be a quantity, a price or a postcode, which the model looked up just in case."""
    if not key.isdigit():
        return True
    asked = Message.objects.filter(turn_id=turn_id or 0, role=Message.Role.CUSTOMER)
    return any(
        _key(text) == key or any(one.is_clear and _key(one.number) == key for one in mentions(text))
        for text in asked.values_list("text", flat=True)
    )
