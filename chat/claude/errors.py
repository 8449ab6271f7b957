"""Every way a call can fail, as one exception."""

import json
import os
import re
from collections.abc import Mapping
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any

from chat.claude.options import options
from chat.text import clean_text

if TYPE_CHECKING:
    from anthropic import APIError

OUT_OF_SERVICE = "out_of_service"
# A shorter key may well be an ordinary word, such as "local".
SHORTEST_REAL_KEY = 12

_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "timeout_error": 504,
    "overloaded_error": 529,
}
_CODE_OF_STATUS = {408: "timeout", 429: "rate_limited", 504: "timeout", 529: "overloaded"}


class Trouble(StrEnum):
    """What fails every call until the operator acts."""

    KEY = auto()
    CREDIT = auto()
    SPEND_LIMIT = auto()
    WORKSPACE = auto()
    MODEL = auto()
    ADDRESS = auto()


# These share their status with a bad request or a passing rate limit.
_TROUBLE_OF_WORDS = {
    "credit balance": Trouble.CREDIT,
    "api usage limits": Trouble.SPEND_LIMIT,
    "enforced_spend_limit_reached": Trouble.SPEND_LIMIT,
    "anthropic-workspace-id": Trouble.WORKSPACE,
}
_TROUBLE_OF_STATUS = {401: Trouble.KEY, 402: Trouble.CREDIT, 403: Trouble.KEY, 404: Trouble.ADDRESS}


class ClaudeError(Exception):
    """`code` is for customers; the text is the provider's own and for operators only."""

    def __init__(
        self,
        code: str,
        cause: str,
        *,
        retryable: bool = True,
        status: int = 0,
        retry_after: float = 0,
        said: str = "",
        trouble: Trouble | None = None,
    ) -> None:
        # One line, so that the provider's text cannot pass for another line of the log.
        super().__init__(" ".join(clean_text(_hide_secrets(cause)[:1000]).split()))
        self.code = code
        self.retryable = retryable
        self.status = status
        self.retry_after = retry_after
        self.trouble = trouble
        # The API's own error in lower case. Never a proxy's page, which may hold any word.
        self._said = said

    @property
    def blames_request(self) -> bool:
        """Any other error is an outage."""
        return self.status in (400, 413) and not self.trouble

    @property
    def rejects_thinking(self) -> bool:
        return self.status == 400 and self._says("bound to a different conversation", "thinking")

    @property
    def rejects_container(self) -> bool:
        return self.status in (400, 404) and self._says("container")

    @property
    def rejects_length(self) -> bool:
        return self.status == 413 or (self.status == 400 and self._says("too long", "context size"))

    @property
    def rejects_image(self) -> bool:
        # llama.cpp answers 500.
        return self.status in (400, 500) and self._says("image")

    def _says(self, *phrases: str) -> bool:
        return any(phrase in self._said for phrase in phrases)


def _hide_secrets(text: str) -> str:
    """A proxy's error page may quote the request's headers."""
    tokens = [server.authorization_token for server in options().mcp_servers]
    for secret in filter(None, [os.environ.get("ANTHROPIC_API_KEY", "").strip(), *tokens]):
        pattern = re.escape(secret)
        if len(secret) < SHORTEST_REAL_KEY:
            pattern = rf"(?<![\w.-]){pattern}(?![\w-])"
        text = re.sub(pattern, "[key]", text)
    return text


def _trouble(status: int, said: str) -> Trouble | None:
    for words, trouble in _TROUBLE_OF_WORDS.items():
        if words in said:
            return trouble
    if status == 404 and "model" in said:
        return Trouble.MODEL
    return _TROUBLE_OF_STATUS.get(status)


def _from_status(status: int, source: str, body: Any, headers: Mapping[str, str]) -> ClaudeError:
    words = _in_words(body)
    said = words.lower() if isinstance(body, dict) else ""
    trouble = _trouble(status, said)
    may_clear = not trouble and (status in (408, 409, 429) or status >= 500)
    retryable = {"true": True, "false": False}.get(headers.get("x-should-retry", ""), may_clear)
    # The words for an overload and a rate limit invite another try.
    code = _CODE_OF_STATUS.get(status, "upstream") if retryable else "upstream"
    try:
        retry_after = float(headers.get("retry-after", 0))
    except ValueError:
        retry_after = 0
    return ClaudeError(
        OUT_OF_SERVICE if trouble else code,
        f"{source}: {words}",
        retryable=retryable,
        status=status,
        retry_after=retry_after,
        said=said,
        trouble=trouble,
    )


def _in_words(body: Any) -> str:
    """The API's type, message and details. A proxy may answer with anything else, which is kept whole."""
    match body:
        case {"error": dict(error)}:
            return _in_words(error)
        case {"type": str(kind), "message": str(message), **rest}:
            return f"{kind}: {message}" + (f" ({_in_words(rest)})" if rest else "")
        case dict():
            return ", ".join(f"{name}: {_in_words(value)}" for name, value in body.items())
    return body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)


def from_error_event(error: dict[str, Any]) -> ClaudeError:
    return _from_status(_STATUS_OF_TYPE.get(error.get("type", ""), 500), "error event", error, {})


def from_sdk(error: "APIError") -> ClaudeError:
    import anthropic

    if isinstance(error, anthropic.APIStatusError):
        status = error.status_code
        return _from_status(status, f"HTTP {status}", error.body or "no body", error.response.headers)
    code = "timeout" if isinstance(error, anthropic.APITimeoutError) else "upstream"
    return ClaudeError(code, f"{error} ({error.__cause__!r})")
