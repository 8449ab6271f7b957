"""The parts of the page around the messages that follow the stored conversation."""

from uuid import UUID

from django.template.loader import render_to_string
from django.utils.html import escape
from django.utils.safestring import SafeString

from chat import access, hours, mail, rows
from chat.access import Customer
from chat.conf import conf
from chat.models import Conversation, Message

Status = Conversation.Status


def render_surroundings(customer: Customer, conversation_id: UUID) -> dict[str, SafeString]:
    """Each part's content, by the id of its element. Empty for a chat that is not stored yet."""
    conversation = access.stored_conversation(customer, conversation_id)
    if conversation is None:
        return {}
    parts = {
        "ending": render_to_string("chat/parts/unanswered.html")
        if _is_unanswered(conversation)
        else SafeString(),
        "handoff": _handoff(customer, conversation),
    }
    return {**parts, "title": escape(conversation.title)} if conversation.title else parts


def _is_unanswered(conversation: Conversation) -> bool:
    for role, turn_id in rows.values(Message, "role", "turn_id", conversation_id=conversation.pk, last=True):
        # A message without a turn was left for staff.
        if role == Message.Role.CUSTOMER and turn_id and conversation.status != Status.WITH_STAFF:
            return not conversation.turns.unfinished().exists()
    return False


def _handoff(customer: Customer, conversation: Conversation) -> SafeString:
    if conversation.status == Status.ASSISTANT:
        return SafeString()
    context = {
        "status": conversation.status,
        "opening": hours.next_opening(conf().opening_hours),
        "by_mail": mail.is_configured() and mail.address_of(customer),
    }
    return render_to_string("chat/parts/handoff.html", context)
