"""Messages as HTML. A page load and a live update use the same markup."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from chat import rows
from chat.access import Customer
from chat.events import explain
from chat.help.sources import sources_by_message
from chat.models import Feedback, Message, Photo
from chat.rendering.cards import cards_by_number
from chat.rendering.markdown import render_markdown

STREAMING = Message.State.STREAMING


@dataclass(frozen=True)
class Bubble:
    id: int
    html: SafeString
    # The turn that is still writing it.
    live_turn: int | None


def render_bubbles(customer: Customer, found: Iterable[Message]) -> list[Bubble]:
    """The same few queries for any number of messages. Their `content` is not needed."""
    messages = list(found)
    extras = _Extras(customer, messages)
    return [
        Bubble(message.pk, _render(message, extras), message.turn_id if message.state == STREAMING else None)
        for message in messages
    ]


class _Extras:
    """What bubbles show besides their text."""

    def __init__(self, customer: Customer, messages: list[Message]) -> None:
        self.cards = cards_by_number(customer, [number for one in messages for number in one.order_numbers])
        self.sources = sources_by_message(messages)
        self.photos: dict[int | None, list[Photo]] = {}
        if questions := [one.pk for one in messages if one.role == Message.Role.CUSTOMER]:
            found = rows.find(Photo, without="jpeg", message_id__in=questions)
            for photo in sorted(found, key=lambda photo: photo.position):
                self.photos.setdefault(photo.message_id, []).append(photo)
        replies = [
            one.pk for one in messages if one.role == Message.Role.ASSISTANT and one.state != STREAMING
        ]
        self.ratings = dict(
            rows.values(Feedback, "message_id", "rating", message_id__in=replies) if replies else ()
        )


def _render(message: Message, extras: _Extras) -> SafeString:
    if message.role == Message.Role.CUSTOMER:
        return render_to_string(
            "chat/parts/question.html", {"message": message, "photos": extras.photos.get(message.pk)}
        )
    whole = message.state == STREAMING or (message.state == Message.State.COMPLETE and message.text)
    context = {
        "message": message,
        "text": message.text and render_markdown(message.text),
        "cards": [extras.cards[number] for number in message.order_numbers if number in extras.cards],
        "sources": extras.sources[message.pk],
        "rating": extras.ratings.get(message.pk),
        "notice": "" if whole else explain(message.error_code or message.state),
    }
    return render_to_string("chat/parts/reply.html", context)
