"""Turns text into stems. Done here because SQLite stems only English, and both databases must agree."""

import re
from contextlib import suppress
from functools import cache
from itertools import groupby, pairwise

import Stemmer
import stop_words
from babel import Locale

from chat import fulltext
from chat.conf import conf

MAX_QUERY_TERMS = 32

# The package's English list would drop words that a shop needs, such as "back", "bill", "free" and "size".
_ENGLISH_STOP_WORDS = """
    a able about after again all also am an and any anyone anything are aren as at be because been before
    being both but by can cannot could couldn d dear did didn do does doesn doing don dont each else even ever
    few for from get gets getting go going got had hadn has hasn have haven having he hello her here hers hey
    hi him his how i if im in into is isn it its just know let like ll m many may me might mine more most much
    must my myself need no nor not now of ok okay on once one only onto or other our ours own please possible
    re really s same shall she should shouldn so some someone something still such t tell than thank thanks
    that the their them then there these they thing this those through to too until upon us use ve very want
    wanted was wasn we were weren what whats when where whether which while who whom whose why will with won
    wondering would wouldn yes yet you your yours
"""


def name() -> str:
    return str(Locale(conf().help_language).english_name)


@cache
def _stop_words(language: str) -> frozenset[str]:
    listed = _ENGLISH_STOP_WORDS.split() if language == "en" else stop_words.safe_get_stop_words(language)
    return frozenset(map(fulltext.words, listed))


def _stems(words: list[str]) -> list[str]:
    # Snowball lacks some languages. A stemmer must not be shared between threads.
    with suppress(KeyError):
        words = Stemmer.Stemmer(conf().help_language, 0).stemWords(words)
    return fulltext.words(" ".join(words)).split()


def terms(text: str) -> str:
    """What an article is found by."""
    spelled = fulltext.split(text)
    # A stemmer reads accents, so a word typed without them may get another stem.
    accented = " ".join(word for word in spelled if not word.isascii())
    stems = _stems(spelled)
    return " ".join(stems + sorted(set(_stems(fulltext.words(accented).split())) - set(stems)))


def query_terms(query: str) -> list[str]:
    """The stems that say what a question is about. In a script without spaces, pairs of characters."""
    stop = _stop_words(conf().help_language)
    meaningful = ["" if fulltext.words(word) in stop else word for word in fulltext.split(query)]
    found: list[str] = []
    for unspaced, group in groupby(meaningful, lambda word: bool(re.fullmatch(fulltext.UNSPACED, word))):
        run = list(group)
        if unspaced:
            found += [fulltext.words(first + second) for first, second in pairwise(run)] or _stems(run)
        else:
            found += _stems(run)
    return list(dict.fromkeys(found))[:MAX_QUERY_TERMS]
