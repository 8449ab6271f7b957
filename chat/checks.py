"""Bad configuration fails at start, with the cure."""

from typing import Any

from django.core.checks import CheckMessage, Error, register
from pydantic import ValidationError

from chat.conf import conf


@register("chat")
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    try:
        conf()
    except ValidationError as invalid:
        return [
            Error(
                f"CHAT_{str(problem['loc'][0]).upper()}: {problem['msg']}",
                hint="docs/configuration.md lists each setting and its values.",
                id="chat.E001",
            )
            for problem in invalid.errors()
        ]
    return []
