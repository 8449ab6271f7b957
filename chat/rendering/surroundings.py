"""The parts of the page around the messages that follow the stored conversation."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Subquery
from django.template.loader import render_to_string
from django.utils.html import escape
from django.utils.safestring import SafeString

from chat import access, hours, mail
from chat.access import Customer
from chat.conf import conf
from chat.models import Conversation, Message, Turn

Status = Conversation.Status


def render_surroundings(customer: Customer, conversation_id: UUID) -> dict[str, SafeString]:
    """Each part's content, by the id of its element. Empty for a chat that is not stored yet."""
    newest_first = Message.objects.filter(conversation=OuterRef("pk")).order_by("-id")
    found = (
        access.conversations(customer)
        .filter(pk=conversation_id)
        .annotate(
            last_role=Subquery(newest_first.values("role")[:1]),
            last_turn=Subquery(newest_first.values("turn")[:1]),
            answering=Exists(Turn.objects.unfinished().filter(conversation=OuterRef("pk"))),
        )
    )
    for conversation in found:
        # A message without a turn was left for staff.
        asked = conversation.last_role == Message.Role.CUSTOMER and conversation.last_turn
        unanswered = asked and not conversation.answering and conversation.status != Status.WITH_STAFF
        parts = {
            "ending": render_to_string("chat/parts/unanswered.html") if unanswered else SafeString(),
            "handoff": _handoff(customer, conversation),
        }
        return {**parts, "title": escape(conversation.title)} if conversation.title else parts
    return {}


def _handoff(customer: Customer, conversation: Conversation) -> SafeString:
    if conversation.status == Status.ASSISTANT:
        return SafeString()
    context = {
        "status": conversation.status,
        "opening": hours.next_opening(conf().opening_hours),
        "by_mail": mail.is_configured() and mail.address_of(customer),
    }
    return render_to_string("chat/parts/handoff.html", context)
