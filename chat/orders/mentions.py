"""Spots order numbers in a customer's message."""

import re
import unicodedata
from dataclasses import dataclass

from chat.orders.spelling import WORD_FOR_NUMBER, WORD_FOR_ORDER

MAX_LENGTH = 64

# Cyrillic and Greek too, whose capitals people type for the Latin ones that they resemble.
_LETTER = "a-zа-яα-ω"
_MENTION = re.compile(
    rf"""(?:
        (?P<lead> (?:{WORD_FOR_ORDER}) (?:\s{{0,3}}(?:{WORD_FOR_NUMBER})){{0,3}} \s{{0,3}}
                | (?<![a-z0-9&])[#]\s? )
        (?P<led> [{_LETTER}0-9]{{1,32}}+ (?:[-_/][{_LETTER}0-9]{{1,32}}+){{0,4}}+ )
      | (?<![{_LETTER}0-9_$/@.-])
        (?P<coded> (?:[{_LETTER}]{{1,5}}-?|(?-i:[A-Z]{{1,3}})[ ]) \d{{3,20}}+ (?:-[a-z0-9]{{1,20}}+){{0,3}}+ )
    )
    # Not the start of a price, a share, an address or a longer word.
    (?![a-z0-9@%]|[.,]\d|\s?[$€£¥₽元])""",
    re.IGNORECASE | re.VERBOSE,
)
# "Order" is a verb too, as in "can I order 1000 more?". After these words it is the noun.
_BEFORE_THE_NOUN = re.compile(
    r"(?:\b(?:my|our|the|is|was|has|did|does|of|for|about|on|with|from|in|track|check|find|show|cancel|refund)"
    r"|['’]s)\s+\Z",
    re.IGNORECASE,
)
_DASH = re.compile("[\u2010-\u2015\u2212]")
_DATE = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d{2,4}")


@dataclass(frozen=True)
class Mention:
    number: str
    # Otherwise it may as well be a product or a quantity, and counts only if the customer has such an order.
    is_clear: bool


def mentions(text: str) -> list[Mention]:
    """A bare number needs "#" or the word for order before it."""
    text = _DASH.sub("-", unicodedata.normalize("NFKC", text.replace("№", "#")))
    found, position = [], 0
    while match := _MENTION.search(text, position):
        number, position = match["led"] or match["coded"], match.end()
        if len(number) > MAX_LENGTH:
            continue
        if not re.search(r"\d", number):
            # "order A 1042": the number may begin with this word.
            position = match.start("led")
        elif match["coded"]:
            found.append(Mention(number, "-" in number))
        elif len(re.sub(r"\D", "", number)) >= 3 and not _DATE.fullmatch(number):
            found.append(Mention(number, not _may_be_a_quantity(match)))
        elif not number.isdigit() or "#" in match["lead"]:
            found.append(Mention(number, False))
    return found


def _may_be_a_quantity(match: re.Match[str]) -> bool:
    if not match["led"].isdigit() or match["lead"].strip().lower() not in ("order", "orders"):
        return False
    before = match.string[max(0, match.start() - 20) : match.start()]
    after = match.string[match.end() : match.end() + 20]
    stands_alone = not re.search(r"[\w'’] *\Z", before) and not re.match(r" *\w", after)
    return not (stands_alone or _BEFORE_THE_NOUN.search(before))
