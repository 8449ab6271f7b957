"""Chooses the earlier messages that the model is sent."""

from dataclasses import dataclass, replace
from itertools import groupby

from django.db.models.functions import Length

from chat.claude.history import ApiMessage, closed_rounds
from chat.conf import conf
from chat.models import Conversation, Message
from chat.photos import blocks as photos

# Low for English, so that text in other scripts stays near the budget too.
CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class Exchange:
    """What the customer and staff wrote, and the reply to it: the unit in which history is trimmed."""

    first_id: int
    messages: list[ApiMessage]
    tokens: int


def load(conversation: Conversation) -> list[Exchange]:
    rows = (
        Message.objects.filter(conversation=conversation, in_history=True, id__gte=conversation.history_start)
        .annotate(size=Length("content"))
        .values_list("id", "role", "content", "size")
    )
    exchanges: list[Exchange] = []
    for asked, group in groupby(rows, key=lambda row: row[1] != Message.Role.ASSISTANT):
        part = list(group)
        messages = [message for row in part for message in (row[2] if asked else closed_rounds(row[2]))]
        tokens = sum(row[3] for row in part) // CHARACTERS_PER_TOKEN + photos.budget_share(messages)
        if asked:
            exchanges.append(Exchange(part[0][0], messages, tokens))
        elif exchanges:
            question = exchanges[-1]
            exchanges[-1] = Exchange(
                question.first_id, question.messages + messages, question.tokens + tokens
            )
    if sum(exchange.tokens for exchange in exchanges) > conf().context_tokens:
        # Down to half, so that the new prefix stays the same, and cached, for many turns.
        exchanges = trim(conversation, exchanges, conf().context_tokens // 2)
    return _with_images(exchanges)


def _with_images(exchanges: list[Exchange]) -> list[Exchange]:
    images = photos.load_images(message for exchange in exchanges for message in exchange.messages)
    return [
        replace(exchange, messages=[photos.expand(message, images) for message in exchange.messages])
        for exchange in exchanges
    ]


def trim(conversation: Conversation, exchanges: list[Exchange], tokens: int) -> list[Exchange]:
    """Keep the newest exchanges that fit in `tokens`, and always the last."""
    kept = exchanges[-1:]
    tokens -= kept[0].tokens
    for exchange in reversed(exchanges[:-1]):
        tokens -= exchange.tokens
        if tokens < 0:
            break
        kept.insert(0, exchange)
    conversation.history_start = kept[0].first_id
    conversation.save(update_fields=["history_start"])
    return kept
