"""Each message as the customer's own bubble, with what only staff see beside it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from chat.admin.log import timestamp
from chat.admin.transcript.steps import Calls, calls_by_reply, steps_of
from chat.models import Conversation, Message, Review
from chat.rendering.bubbles import Bubble, render_bubbles


@dataclass(frozen=True)
class Entry:
    bubble: Bubble
    message: Message
    # The calls, the feedback and the verdicts.
    behind: SafeString

    @property
    def html(self) -> SafeString:
        context = {"entry": self, "id": str(self.bubble.id), "when": timestamp(self.message.created_at)}
        return render_to_string("admin/transcript/entry.html", context)


def load_entries(conversation: Conversation, found: QuerySet[Message]) -> list[Entry]:
    """The same few queries for any number of messages."""
    # Bubbles first: if a reply ends in between, its entry still counts as running and is loaded again.
    bubbles = {bubble.id: bubble for bubble in render_bubbles(conversation.customer, found.defer("content"))}
    messages = list(found.filter(pk__in=bubbles).select_related("feedback", "author"))
    calls = calls_by_reply(messages)
    verdicts = defaultdict(list)
    for review in conversation.reviews.select_related("reviewer").order_by("pk"):
        verdicts[review.turn_id].append(review)
    return [
        Entry(bubbles[one.pk], one, _behind(one, calls[one.pk], verdicts[one.turn_id or 0]))
        for one in messages
    ]


def _behind(message: Message, calls: Calls, reviews: list[Review]) -> SafeString:
    is_reply = message.role == Message.Role.ASSISTANT
    context = {
        "message": message,
        "steps": steps_of(message, calls) if is_reply else [],
        "reviews": reviews if is_reply else [],
        "told": _context(message) if message.role == Message.Role.CUSTOMER else "",
    }
    return SafeString(render_to_string("admin/transcript/behind.html", context).strip())


def _context(message: Message) -> str:
    """What the server told the model along with the message, beyond the date."""
    opening = message.content[0]["content"][0].get("text", "") if message.content else ""
    told = re.fullmatch(r"<context>.*?\n(.*)</context>", opening, re.DOTALL)
    return told[1] if told else ""
