"""Finds the articles that answer a question.

The database narrows and ranks. Its best passages are then scored alike on both databases, because
PostgreSQL's rank ignores how rare a word is, and neither rank says whether a passage is relevant at all.
"""

import math
from dataclasses import dataclass
from itertools import accumulate

from chat.help import index, language
from chat.models import Article, Passage

MAX_ARTICLES = 3
MAX_TEXT_LENGTH = 2500
CANDIDATES = 30
# An article that scores far below the best one would be a misleading source.
MIN_SHARE_OF_BEST = 0.6
TYPICAL_TERMS = 100
GAP = "\n\n[…]\n\n"


@dataclass(frozen=True)
class Hit:
    article: Article
    text: str

    @property
    def partial(self) -> bool:
        return self.text != self.article.body


def search(query: str) -> list[Hit]:
    terms = language.query_terms(query)
    counts = index.frequencies([index.ANY_TERM, *terms, *(index.IN_HEADING + term for term in terms)])
    total = counts.pop(index.ANY_TERM, 0)
    weights = {term: math.log(1 + (total + 1) / counts[term]) for term in terms if term in counts}
    if not weights:
        return []
    candidates = Passage.objects.filter(pk__in=_candidates(counts), article__published=True).values_list(
        "pk", "article_id", "heading_terms", "terms"
    )
    scored = [
        (score, pk, article_id)
        for pk, article_id, heading_terms, passage_terms in candidates
        if (score := _score(heading_terms, passage_terms, weights, len(terms)))
    ]
    scored.sort(key=lambda one: (-one[0], one[1]))
    passage_ids: dict[int, list[int]] = {}
    for score, pk, article_id in scored:
        if article_id in passage_ids or score >= scored[0][0] * MIN_SHARE_OF_BEST:
            passage_ids.setdefault(article_id, []).append(pk)
    chosen = list(passage_ids)[:MAX_ARTICLES]
    articles = Article.objects.published().in_bulk(chosen)
    return [Hit(articles[pk], _excerpt(articles[pk], passage_ids[pk])) for pk in chosen if pk in articles]


def _candidates(counts: dict[str, int]) -> list[int]:
    """Passages with any of the terms or, if those are too many, with a rarer one or with all of them."""
    terms = sorted(counts, key=counts.__getitem__)
    sums = accumulate(counts[term] for term in terms)
    rare = [term for term, so_far in zip(terms, sums, strict=True) if so_far <= index.MAX_RANKED] or terms[:1]
    found = index.best([rare], terms, CANDIDATES)
    each = [[term] for term in terms if not term.startswith(index.IN_HEADING)]
    if rare != terms and len(each) > 1:
        found += index.best(each, terms, CANDIDATES)
    return found


def _score(heading_terms: str, passage_terms: str, weights: dict[str, float], asked: int) -> float:
    """BM25, or 0 for a passage that shares only a stray word with the question."""
    headings, text = f" {heading_terms} ", f" {passage_terms} "
    counts = {term: count for term in weights if (count := text.count(f" {term} "))}
    in_headings = {term for term in counts if f" {term} " in headings}
    if not in_headings and len(counts) < min(asked / 2, 3):
        return 0
    damping = 0.6 + 0.6 * text.count(" ") / TYPICAL_TERMS
    return sum(
        weights[term] * (count / (count + damping) + 0.5 * (term in in_headings))
        for term, count in counts.items()
    )


def _excerpt(article: Article, best_first: list[int]) -> str:
    """A short article whole, since its exceptions may stand anywhere. Of a long one, the best passages."""
    if len(article.body) <= MAX_TEXT_LENGTH:
        return article.body
    texts = dict(Passage.objects.filter(pk__in=best_first).values_list("pk", "text"))
    kept, room = [], MAX_TEXT_LENGTH
    for pk in best_first:
        if pk in texts and len(texts[pk]) <= room:
            kept.append(pk)
            room -= len(texts[pk]) + len(GAP)
    return GAP.join(texts[pk] for pk in sorted(kept))
