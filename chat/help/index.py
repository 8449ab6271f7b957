"""The full-text index over the passages of published articles."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction

from chat import fulltext
from chat.conf import conf
from chat.help import language, passages
from chat.models import Article, Passage, TermCount
from chat.models.help import ArticleQuerySet

INDEX = fulltext.Index(Passage, "terms")
# Put before a stem, it makes a term of its own that means "in the title, keywords or a heading".
IN_HEADING = "qqh"
# Every passage counts as holding this.
ANY_TERM = ""
MAX_TERM_LENGTH = 100
# Ranking takes time for each row, so no query ranks more.
MAX_RANKED = 300


def refresh(instance: Article, using: str, **signal: Any) -> None:
    """Runs when an article is saved."""
    rebuild([instance], using)


def remove(instance: Article, using: str, **signal: Any) -> None:
    """Runs before an article is deleted."""
    _replace([instance], [], using)


def rebuild(articles: list[Article], using: str = DEFAULT_DB_ALIAS) -> None:
    """Give many articles at once: PostgreSQL slows with each update of a count in one transaction."""
    _replace(articles, [passage for one in articles if one.published for passage in _passages(one)], using)


def _replace(articles: list[Article], new: list[Passage], using: str) -> None:
    ids = [article.pk for article in articles]
    with transaction.atomic(using, savepoint=False), connections[using].cursor() as cursor:
        # Two saves at once would both subtract the old passages.
        list(Article.objects.using(using).select_for_update().filter(pk__in=ids).order_by("pk").values("pk"))
        old = Passage.objects.using(using).filter(article__in=ids)
        changes = _count(passage.terms for passage in new)
        changes.subtract(_count(old.values_list("terms", flat=True)))
        old.delete()
        Passage.objects.using(using).bulk_create(new, batch_size=500)
        table = TermCount._meta.db_table
        cursor.executemany(
            f"INSERT INTO {table} (term, passages) VALUES (%s, %s) "
            f"ON CONFLICT (term) DO UPDATE SET passages = {table}.passages + excluded.passages",
            sorted((term, change) for term, change in changes.items() if change),
        )


def _count(passage_terms: Iterable[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for terms in passage_terms:
        unspaced = re.findall(f"{fulltext.UNSPACED}(?: {fulltext.UNSPACED})+", terms)
        pairs = (" ".join(pair) for run in unspaced for pair in pairwise(run.split()))
        counts.update({ANY_TERM, *pairs, *(term for term in terms.split() if len(term) <= MAX_TERM_LENGTH)})
    return counts


def _passages(article: Article) -> list[Passage]:
    found = []
    for headings, text in list(passages.cut(article.body)) or [("", article.body[: passages.MAX_LENGTH])]:
        heading_terms = language.terms(f"{article.title} {article.keywords} {headings}")
        marked = [IN_HEADING + term for term in heading_terms.split() if len(term) > 1 and term.isalpha()]
        found.append(
            Passage(
                article=article,
                text=f"{headings}\n\n{text}".strip(),
                heading_terms=heading_terms,
                terms=" ".join([heading_terms, *marked, language.terms(text)]),
                language=conf().help_language,
            )
        )
    return found


def outdated() -> ArticleQuerySet:
    """Published articles that are not indexed in the language that is set now."""
    return Article.objects.published().exclude(passages__language=conf().help_language)


def install(using: str, **signal: Any) -> None:
    if INDEX.install(using):
        rebuild(list(outdated().using(using)), using)


def frequencies(terms: list[str]) -> dict[str, int]:
    """How many passages hold each term, for the terms that any does."""
    # Of a run of unspaced characters, only pairs are counted.
    keys = {term: " ".join(term.split()[:2]) for term in terms}
    counts = dict(TermCount.objects.filter(term__in=keys.values(), passages__gt=0).values_list())
    return {term: counts[key] for term, key in keys.items() if key in counts}


def best(required: list[list[str]], ranked_by: list[str], limit: int) -> list[int]:
    """The passages that the database ranks highest, of those with a term from each required group."""
    if connection.vendor == "sqlite":
        found = (
            f"SELECT rowid AS id, bm25({INDEX.name}) AS place FROM {INDEX.name} WHERE {INDEX.name} MATCH %s"
        )
        params = [_query([*required, ranked_by])]
    else:
        found = (
            "SELECT id, -ts_rank(fulltext, to_tsquery('simple', %s), 1) AS place "
            f"FROM {INDEX.table} WHERE fulltext @@ to_tsquery('simple', %s)"
        )
        params = [_query([ranked_by]), _query(required)]
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT id FROM ({found} LIMIT {MAX_RANKED}) AS found ORDER BY place LIMIT {limit}", params
        )
        return [pk for (pk,) in cursor.fetchall()]


def _query(groups: list[list[str]]) -> str:
    """Terms hold no punctuation, so quotes around them are enough."""
    quote, either, both = ('"', " OR ", " AND ") if connection.vendor == "sqlite" else ("'", " | ", " & ")
    return both.join(f"({either.join(quote + term + quote for term in group)})" for group in groups)
