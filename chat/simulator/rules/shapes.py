from types import UnionType
from typing import Any

from ..cache import LIFETIMES

# A field is described by its type, or by the tuple of its allowed values.
Fields = dict[str, type | UnionType | tuple[str | None, ...]]

CACHEABLE: Fields = {"cache_control": dict | None}


class Rejection(Exception):
    """The request breaks a rule; the text is the message of the 400."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Rejection(message)


def check_shape(value: Any, path: str, required: Fields, optional: Fields | None = None) -> None:
    """Without `optional`, other fields pass unchecked; with it, unknown fields are refused."""
    require(isinstance(value, dict), f"{path}: Input should be an object")
    prefix = f"{path}." if path else ""
    for name in required:
        require(name in value, f"{prefix}{name}: Field required")
    known = required | (optional or {})
    for name, item in value.items():
        expected = known.get(name)
        if expected is None:
            require(optional is None, f"{prefix}{name}: Extra inputs are not permitted")
        elif not (item in expected if isinstance(expected, tuple) else isinstance(item, expected)):
            raise Rejection(f"{prefix}{name}: Input should be {getattr(expected, '__name__', expected)}")
    if value.get("cache_control") is not None:
        mark = value["cache_control"]
        check_shape(mark, f"{prefix}cache_control", {"type": ("ephemeral",)}, {"ttl": tuple(LIFETIMES)})
