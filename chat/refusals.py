"""Why a request was turned down, in a form that every entry point can show."""

import logging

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

    def payload(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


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
