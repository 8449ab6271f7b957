"""Why a request was turned down, in a form that every entry point can show."""

import logging
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError
from django.utils.translation import gettext as _

logger = logging.getLogger(__name__)

# A PostgreSQL that is read-only raises InternalError.
DATABASE_OUTAGE = (OperationalError, InterfaceError, InternalError)


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        self.retry_after = retry_after

    def payload(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message}


class Question(Refusal):
    """Nothing is done until the user has chosen. The same request with `answer` added goes through."""

    def __init__(
        self, code: str, message: str, *, choice: str, answer: dict[str, str], preview: str = ""
    ) -> None:
        super().__init__(409, code, message)
        self.details = {"choice": choice, "answer": answer, "preview": preview}

    def payload(self) -> dict[str, Any]:
        return {**super().payload(), **self.details}


def not_found() -> Refusal:
    return Refusal(404, "not_found", _("There is no such conversation."))


def signed_out() -> Refusal:
    return Refusal(401, "signed_out", _("You have been signed out. Please sign in again."))


def unavailable(cause: BaseException) -> Refusal:
    logger.warning("A request was refused because of an outage: %r", cause)
    message = _("Support is unavailable right now. Please try again in a moment.")
    return Refusal(503, "unavailable", message, retry_after=5)


def bad_request(message: str) -> Refusal:
    return Refusal(400, "bad_request", message)
