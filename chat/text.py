"""Cleans text once, on its way in, so that no database, stream or request trips over it later."""

import math
import re
from typing import Any

MAX_JSON_DEPTH = 32

_LINE_BREAK = re.compile("\r\n?|[\u2028\u2029\x85]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


def join_surrogates(text: str) -> str:
    """Join the halves of a character that arrived apart, and replace any half that stays alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def clean_text(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text
    return _CONTROL.sub("", _LINE_BREAK.sub("\n", join_surrogates(text)))


def clean_json(value: Any, depth: int = MAX_JSON_DEPTH) -> Any:
    """Clean every string in parsed JSON. Raises ValueError for what JSON could not carry back."""
    if depth == 0:
        raise ValueError("nested too deeply")
    match value:
        case str():
            return clean_text(value)
        case list():
            return [clean_json(item, depth - 1) for item in value]
        case dict():
            return {clean_text(key): clean_json(item, depth - 1) for key, item in value.items()}
        case float() if not math.isfinite(value):
            raise ValueError("not a finite number")
    return value


def escape_json(encoded: str) -> str:
    """The same JSON without a "<", so that the model can take nothing in it for a tag."""
    return encoded.replace("<", "\\u003c")


class StreamCleaner:
    """Cleans text that arrives in pieces to the same result as cleaning it whole."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        # The next piece may finish a CRLF or an emoji.
        unfinished = text[-1:] == "\r" or "\ud800" <= text[-1:] <= "\udbff"
        text, self._held = (text[:-1], text[-1]) if unfinished else (text, "")
        return clean_text(text)
