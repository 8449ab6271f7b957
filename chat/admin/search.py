"""Finds conversations by their words, their title, their customer, an order that they showed, or their id."""

import re
import unicodedata
from contextlib import suppress
from uuid import UUID

from django.db import connection
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.utils.html import escape, format_html
from django.utils.safestring import mark_safe

from chat import fulltext
from chat.admin.filters import customer_ids
from chat.models import Conversation, Message, OrderLookup

# Up to this many matches are fetched by key. More lie so close together that it is quicker to walk the list.
FEW = 10_000
BEFORE, AFTER = 50, 110


def search(conversations: QuerySet[Conversation], typed: str) -> QuerySet[Conversation]:
    number = typed.lstrip("#")
    lookups = OrderLookup.objects.filter(order_number__in={number, f"#{number}", number.upper()})
    named = Q(title__icontains=typed) | Q(customer_id__in=customer_ids(typed))
    with suppress(ValueError):
        named |= Q(pk=UUID(typed))
    shown = lookups.values("conversation_id")
    if not _is_common(typed):
        known = list(Conversation.objects.filter(named).values_list("pk", flat=True)[: FEW + 1])
        if len(known) <= FEW:
            said = fulltext.search_messages(Message.objects.order_by(), typed).values("conversation_id")
            return conversations.filter(Q(pk__in=known) | Q(pk__in=said.union(shown)))
    has_words = Exists(_matching(typed).filter(conversation=OuterRef("pk")))
    return conversations.filter(named | Q(pk__in=shown) | has_words)


def _is_common(typed: str) -> bool:
    matches = fulltext.MESSAGES.matching(typed)
    if isinstance(matches, list):
        return False
    with connection.cursor() as cursor:
        cursor.execute(f"{matches.sql} LIMIT 1 OFFSET {FEW}", matches.params)
        return cursor.fetchone() is not None


def _matching(typed: str) -> QuerySet[Message]:
    """For use within given conversations. With the bare id, SQLite would try every match in each of them."""
    return Message.objects.alias(number=F("pk") + 0).filter(number__in=fulltext.MESSAGES.matching(typed))


def newest_matches(conversation_ids: list[UUID], typed: str) -> dict[UUID, Message]:
    newest = _matching(typed).filter(conversation_id__in=conversation_ids).values("conversation_id")
    messages = Message.objects.filter(pk__in=newest.annotate(last=Max("pk")).values("last"))
    return {message.conversation_id: message for message in messages.only("conversation", "role", "text")}


def snippet(text: str, typed: str) -> str:
    """The text around the first of the typed words, with each of them marked."""
    text = " ".join(text.replace("**", "").split())
    terms = [fulltext.words(term).split() for term in typed[: fulltext.MAX_TYPED_LENGTH].split()]
    pattern = "|".join(r"\W*".join(map(re.escape, parts)) for parts in terms if parts)
    # Letter for letter, so that a place in one is the same place in the other.
    bare = text.translate({ord(one): unicodedata.normalize("NFKD", one)[0] for one in set(text)})
    spans = [match.span() for match in re.finditer(f"(?<![a-z])(?:{pattern})", bare, re.IGNORECASE)]
    first = spans[0][0] if spans else 0
    position, end = max(0, first - BEFORE), first + AFTER
    pieces = ["…" * (position > 0)]
    for start, stop in spans:
        if start < end:
            pieces.append(format_html("{}<mark>{}</mark>", text[position:start], text[start:stop]))
            position = stop
    return mark_safe("".join([*pieces, escape(text[position:end]), "…" * (max(position, end) < len(text))]))
