"""The full-text index over the passages of published articles."""

from typing import Any

from django.db import connection, transaction

from chat import fulltext
from chat.conf import conf
from chat.help import language, passages
from chat.models import Article, Passage
from chat.models.help import ArticleQuerySet

INDEX = fulltext.Index(Passage, "terms")
# Counting stops here: a term in so many passages says little, however many more there are.
COMMON = 2000


def refresh(instance: Article, using: str, **signal: Any) -> None:
    """Runs when an article is saved."""
    with transaction.atomic(using):
        Passage.objects.using(using).filter(article=instance).delete()
        if instance.published:
            Passage.objects.using(using).bulk_create(_passages(instance))


def _passages(article: Article) -> list[Passage]:
    found = []
    for headings, text in list(passages.cut(article.body)) or [("", article.body[: passages.MAX_LENGTH])]:
        heading_terms = language.terms(f"{article.title} {article.keywords} {headings}")
        found.append(
            Passage(
                article=article,
                text=f"{headings}\n\n{text}".strip(),
                heading_terms=heading_terms,
                # Twice, so that the database ranks a word in a heading above one in the text.
                terms=f"{heading_terms} {heading_terms} {language.terms(text)}",
                language=conf().help_language,
            )
        )
    return found


def outdated() -> ArticleQuerySet:
    """Published articles that are not indexed in the language that is set now."""
    return Article.objects.published().exclude(passages__language=conf().help_language)


def install(using: str, **signal: Any) -> None:
    if INDEX.install(using):
        for article in outdated().using(using):
            refresh(article, using)


def frequencies(terms: list[str]) -> tuple[int, dict[str, int]]:
    """The number of passages, and how many hold each term."""
    if connection.vendor == "sqlite":
        holding = f"SELECT 1 FROM {INDEX.name} WHERE {INDEX.name} MATCH %s"
    else:
        holding = f"SELECT 1 FROM {INDEX.table} WHERE fulltext @@ to_tsquery('simple', %s)"
    selections = [f"SELECT 1 FROM {INDEX.table}", *[holding] * len(terms)]
    counts = ", ".join(f"(SELECT count(*) FROM ({one} LIMIT {COMMON}) AS found)" for one in selections)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {counts}", [_any_of([term]) for term in terms])
        total, *each = cursor.fetchone()
    return total, dict(zip(terms, each, strict=True))


def best(required: list[str], others: list[str], limit: int) -> list[int]:
    """The passages that the database ranks highest for all terms, of those with a required one."""
    needed, wanted = _any_of(required), _any_of(required + others)
    if connection.vendor == "sqlite":
        sql = f"SELECT rowid FROM {INDEX.name} WHERE {INDEX.name} MATCH %s ORDER BY bm25({INDEX.name})"
        params = [f"({needed}) AND ({wanted})" if others else needed]
    else:
        sql = (
            f"SELECT id FROM {INDEX.table} WHERE fulltext @@ to_tsquery('simple', %s) "
            "ORDER BY ts_rank(fulltext, to_tsquery('simple', %s), 1) DESC"
        )
        params = [needed, wanted]
    with connection.cursor() as cursor:
        cursor.execute(f"{sql} LIMIT {limit}", params)
        return [pk for (pk,) in cursor.fetchall()]


def _any_of(terms: list[str]) -> str:
    """Terms hold no punctuation, so quotes around them are enough."""
    if connection.vendor == "sqlite":
        return " OR ".join(f'"{term}"' for term in terms)
    return " | ".join(f"'{term}'" for term in terms)
