"""The ways in which people write one order number."""

import re
import unicodedata

from chat.models import order_key

WORD_FOR_ORDER = (
    r"\b(?:orders?|pedidos?|encomendas?|заказ(?:[ауеы]|ом)?|bestellung|commande|ordine)\b|订单号?"
)
WORD_FOR_NUMBER = r"(?:number|n[úu]mero|номер|n[or°]|id|is|é)(?![^\W\d])\.?|[:#是]"

_LABEL = re.compile(rf"\A(?:\s*(?:{WORD_FOR_ORDER}|{WORD_FOR_NUMBER}))+\s*(?=\w)", re.IGNORECASE)
# Cyrillic and Greek capitals that look like Latin ones. Nobody switches keyboards for one letter.
_LOOKALIKES = str.maketrans("АВЕКМНОРСТУХЅІЈΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEKMHOPCTYXSIJABEZHIKMNOPTYX")


def without_label(typed: str) -> str:
    """`Order no. 1042` gives `1042`."""
    return _LABEL.sub("", unicodedata.normalize("NFKC", typed.replace("№", "#")))


def loose_key(number: str) -> str:
    """The same for numbers that read the same, whatever script their letters and digits are in."""
    key = order_key(number)
    if key.isascii():
        return key
    return "".join(str(unicodedata.decimal(char, char)) for char in key.translate(_LOOKALIKES))
