"""Every way a call can fail, as one exception."""

import json
import os
from typing import TYPE_CHECKING, Any

from chat.claude.options import options
from chat.text import clean_text

if TYPE_CHECKING:
    from anthropic import APIError

_STATUS_OF_TYPE = {"rate_limit_error": 429, "api_error": 500, "timeout_error": 504, "overloaded_error": 529}
_CODE_OF_STATUS = {408: "timeout", 429: "rate_limited", 504: "timeout", 529: "overloaded"}


class ClaudeError(Exception):
    """`code` is for customers; the text is the provider's own and for operators only."""

    def __init__(
        self, code: str, cause: str, *, retryable: bool = True, status: int = 0, retry_after: float = 0
    ) -> None:
        # A proxy's error page may quote the request's headers.
        tokens = [server.authorization_token for server in options().mcp_servers]
        for secret in filter(None, [os.environ.get("ANTHROPIC_API_KEY", "").strip(), *tokens]):
            cause = cause.replace(secret, "[key]")
        # One line, so that the provider's text cannot pass for another line of the log.
        super().__init__(" ".join(clean_text(cause[:1000]).split()))
        self.code = code
        self.retryable = retryable
        self.status = status
        self.retry_after = retry_after

    @property
    def rejects_thinking(self) -> bool:
        return self.status == 400 and (
            "bound to a different conversation" in str(self) or "thinking" in str(self)
        )

    @property
    def rejects_container(self) -> bool:
        return self.status in (400, 404) and "container" in str(self).lower()

    @property
    def rejects_length(self) -> bool:
        return self.status == 413 or (self.status == 400 and "too long" in str(self))


def _from_status(status: int, cause: str, retry_after: float = 0) -> ClaudeError:
    retryable = (status in (408, 409, 429) or status >= 500) and "enforced_spend_limit_reached" not in cause
    code = _CODE_OF_STATUS.get(status, "upstream")
    return ClaudeError(code, cause, retryable=retryable, status=status, retry_after=retry_after)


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
    return _from_status(_STATUS_OF_TYPE.get(error.get("type", ""), 400), f"error event: {_in_words(error)}")


def from_sdk(error: "APIError") -> ClaudeError:
    import anthropic

    if isinstance(error, anthropic.APIStatusError):
        try:
            retry_after = float(error.response.headers.get("retry-after", 0))
        except ValueError:
            retry_after = 0
        cause = f"HTTP {error.status_code}: {_in_words(error.body or 'no body')}"
        return _from_status(error.status_code, cause, retry_after)
    code = "timeout" if isinstance(error, anthropic.APITimeoutError) else "upstream"
    return ClaudeError(code, f"{error} ({error.__cause__!r})")
