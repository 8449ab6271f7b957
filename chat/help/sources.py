"""What a search leaves behind: a record for staff, and links under the reply."""

from collections.abc import Iterable
from uuid import UUID

from chat.events import Source
from chat.models import Article, ArticleUse, Message, MissedSearch


def record(conversation_id: UUID, query: str, article_ids: list[int]) -> None:
    if not article_ids:
        MissedSearch.objects.create(conversation_id=conversation_id, query=query)
        return
    remaining = Article.objects.filter(pk__in=article_ids).values_list("pk", flat=True)
    ArticleUse.objects.bulk_create(
        [ArticleUse(article_id=pk, conversation_id=conversation_id) for pk in remaining],
        ignore_conflicts=True,
    )


def sources_of(message: Message) -> list[Source]:
    return sources_by_message([message])[message.pk]


def sources_by_message(messages: Iterable[Message]) -> dict[int, list[Source]]:
    """Each message's sources by its id, in one query, or none if no message has any.

    A reply shows them once it has ended with some text, and only while they are published.
    """
    cited: dict[int, list[int]] = {
        message.pk: message.article_ids if message.text and message.state != Message.State.STREAMING else []
        for message in messages
    }
    wanted = {pk for article_ids in cited.values() for pk in article_ids}
    articles = Article.objects.published().only("title", "slug").in_bulk(wanted) if wanted else {}
    links = {pk: Source(title=one.title, url=one.get_absolute_url()) for pk, one in articles.items()}
    return {pk: [links[one] for one in article_ids if one in links] for pk, article_ids in cited.items()}
