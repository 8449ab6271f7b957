"""Chooses the earlier messages that the model is sent."""

import json
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from chat import rows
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


@dataclass(frozen=True)
class Question:
    """What the customer wrote since anybody else did, and the last of those messages as it is stored."""

    texts: list[str]
    message_id: int
    content: ApiMessage


def load(conversation: Conversation) -> tuple[list[Exchange], Question]:
    stored = rows.values(
        Message,
        *("id", "role", "content"),
        raw=True,
        conversation_id=conversation.pk,
        in_history=True,
        id__gte=conversation.history_start,
    )
    found = [(pk, role, json.loads(content), len(content)) for pk, role, content in stored]
    exchanges: list[Exchange] = []
    for asked, group in groupby(found, key=lambda row: row[1] != Message.Role.ASSISTANT):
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
    latest = takewhile(lambda row: row[1] == Message.Role.CUSTOMER, reversed(found))
    texts = [
        text for row in latest for block in row[2][0]["content"] if _is_theirs(text := block.get("text", "<"))
    ]
    return _with_images(exchanges), Question(texts, found[-1][0], found[-1][2][-1] if texts else {})


def _is_theirs(text: str) -> bool:
    return not text.startswith("<")


def _with_images(exchanges: list[Exchange]) -> list[Exchange]:
    images = photos.load_images(message for exchange in exchanges for message in exchange.messages)
    return [
        replace(exchange, messages=[photos.expand(message, images) for message in exchange.messages])
        for exchange in exchanges
    ]


def has_images(exchanges: list[Exchange]) -> bool:
    messages = (message for exchange in exchanges for message in exchange.messages)
    return any(photos.is_photo(block) for message in messages for block in message["content"])


def drop_images(conversation: Conversation, reply_id: int, exchanges: list[Exchange]) -> list[Exchange]:
    """For good, or an image that the server cannot read would fail every later request.

    The server does not say which one it was. The photos stay in the chat, for the customer and staff.
    """
    earlier = Message.objects.filter(conversation=conversation, pk__lt=reply_id, photos__isnull=False)
    for pk, content in dict(earlier.values_list("pk", "content")).items():
        Message.objects.filter(pk=pk).update(content=photos.without_photos(content))
    return [replace(exchange, messages=photos.without_photos(exchange.messages)) for exchange in exchanges]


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
