"""The parts of the page around the messages that follow the stored conversation."""

from uuid import UUID

from django.db.models import Exists, OuterRef, Subquery
from django.template.loader import render_to_string
from django.utils.html import escape
from django.utils.safestring import SafeString

from chat import access
from chat.access import Customer
from chat.models import Message, Turn


def render_surroundings(customer: Customer, conversation_id: UUID) -> dict[str, SafeString]:
    """Each part's content, by the id of its element. Empty for a chat that is not stored yet."""
    newest_first = Message.objects.filter(conversation=OuterRef("pk")).order_by("-id")
    found = (
        access.conversations(customer)
        .filter(pk=conversation_id)
        .annotate(
            last_role=Subquery(newest_first.values("role")[:1]),
            answering=Exists(Turn.objects.unfinished().filter(conversation=OuterRef("pk"))),
        )
    )
    for conversation in found:
        unanswered = conversation.last_role == Message.Role.CUSTOMER and not conversation.answering
        parts = {"ending": render_to_string("chat/parts/unanswered.html") if unanswered else SafeString()}
        return {**parts, "title": escape(conversation.title)} if conversation.title else parts
    return {}
