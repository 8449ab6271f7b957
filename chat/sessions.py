"""Who is behind a socket or stream, and whether they still are."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.base import UpdateError
from django.http import HttpRequest
from django.utils import timezone

from chat import rows
from chat.access import Customer
from chat.refusals import signed_out


@dataclass(frozen=True, slots=True)
class SignIn:
    customer: Customer
    session_key: str
    # It belongs to a socket, which may have been signed in long ago, and not to one request.
    is_lasting: bool = False


def _store() -> Any:
    return import_module(settings.SESSION_ENGINE).SessionStore


def authenticate(session_key: str | None) -> SignIn:
    request = HttpRequest()
    request.session = session = _store()(session_key)
    # Django gives a session from before a change of SECRET_KEY a new id. A socket or a stream cannot
    # send that cookie, so the session keeps its id and is only signed anew.
    session.cycle_key = lambda: None
    user = auth.get_user(request)
    if not session_key or not user.is_authenticated:
        raise signed_out()
    if session.modified:
        # It may have ended since it was read, which the next check finds.
        with suppress(UpdateError):
            session.save()
    return SignIn(user, session_key)


def ended(sign_ins: Collection[SignIn]) -> set[str]:
    """The session keys lost to a logout, expiry, password change, deactivation or deletion."""
    users = _users({sign_in.customer.pk for sign_in in sign_ins})
    live = _live_keys({sign_in.session_key for sign_in in sign_ins})
    return {
        sign_in.session_key
        for sign_in in sign_ins
        if sign_in.session_key not in live
        or (user := users.get(sign_in.customer.pk)) is None
        or not user.is_active
        or user.password != sign_in.customer.password
    }


def _users(ids: set[Any]) -> dict[Any, Customer]:
    model = auth.get_user_model()
    if model._meta.label != "auth.User":
        # A shop's own model may span tables, or have a manager that hides accounts.
        return model._default_manager.in_bulk(ids)
    return {user.pk: user for user in rows.find(model, pk__in=ids)}


def _live_keys(keys: set[str]) -> set[str]:
    store = _store()
    if not hasattr(store, "get_model_class"):
        return {key for key in keys if store(key).load()}
    # One query for thousands of idle sockets.
    live = rows.values(store.get_model_class(), "pk", pk__in=keys, expire_date__gt=timezone.now())
    return {key for (key,) in live}
