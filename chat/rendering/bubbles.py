"""Messages as HTML. A page load and a live update use the same markup."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from chat.access import Customer
from chat.events import Source, explain
from chat.help.sources import sources_by_message, sources_of
from chat.models import Message
from chat.rendering.cards import cards_by_number
from chat.rendering.markdown import render_markdown


@dataclass(frozen=True)
class Bubble:
    id: int
    html: SafeString
    # The turn that is still writing it.
    live_turn: int | None


def render_bubbles(customer: Customer, found: QuerySet[Message]) -> list[Bubble]:
    """The same few queries for any number of messages."""
    messages = list(found.defer("content").select_related("feedback").prefetch_related("photos"))
    cards = cards_by_number(customer, [number for message in messages for number in message.order_numbers])
    sources = sources_by_message(messages)
    return [
        Bubble(
            message.pk,
            render_bubble(customer, message, cards, sources[message.pk]),
            message.turn_id if message.state == Message.State.STREAMING else None,
        )
        for message in messages
    ]


def render_bubble(
    customer: Customer,
    message: Message,
    cards: dict[str, SafeString] | None = None,
    sources: list[Source] | None = None,
) -> SafeString:
    """`cards` and `sources` save the lookups when they were made for many messages at once."""
    if message.role == Message.Role.CUSTOMER:
        return render_to_string("chat/parts/question.html", {"message": message})
    if cards is None:
        cards = cards_by_number(customer, message.order_numbers)
    whole = message.state == Message.State.STREAMING or (
        message.state == Message.State.COMPLETE and message.text
    )
    context = {
        "message": message,
        "text": render_markdown(message.text),
        "cards": [cards[number] for number in message.order_numbers if number in cards],
        "sources": sources_of(message) if sources is None else sources,
        "notice": "" if whole else explain(message.error_code or message.state),
    }
    return render_to_string("chat/parts/reply.html", context)
