"""Spots order numbers in a customer's message."""

import re
import unicodedata
from dataclasses import dataclass

MAX_LENGTH = 64

_WORD_FOR_ORDER = r"\b(?:orders?|pedidos?|encomendas?|заказ[а-я]{0,3}|bestellung|commande|ordine)\b|订单号?"
_FILLER = r"(?:number|n[úu]mero|номер|n[or°]|id|is|é)\b\.?|[:#是]"
_MENTION = re.compile(
    rf"""(?:
        (?P<lead> (?:{_WORD_FOR_ORDER}) (?:\s{{0,3}}(?:{_FILLER})){{0,3}} \s{{0,3}} | (?<![a-z0-9&])[#]\s? )
        (?P<led> [a-z0-9]{{1,32}}+ (?:[-_/][a-z0-9]{{1,32}}+){{0,4}}+ )
      | (?<![a-z0-9_$/@.-])
        (?P<coded> (?:[a-z]{{1,5}}-?|(?-i:[A-Z]{{1,3}})[ ]) \d{{3,20}}+ (?:-[a-z0-9]{{1,20}}+){{0,3}}+ )
    )
    # Not the start of a price, a share, an address or a longer word.
    (?![a-z0-9@%]|[.,]\d|\s?[$€£¥₽元])""",
    re.IGNORECASE | re.VERBOSE,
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
            found.append(Mention(number, True))
        elif not number.isdigit() or "#" in match["lead"]:
            found.append(Mention(number, False))
    return found
