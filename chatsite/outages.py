"""Tells an outage of the database, the disk or Redis, which will pass, from a fault in the code."""

import sys
from importlib import import_module
from importlib.util import find_spec

from asgiref.sync import iscoroutinefunction
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from chat import storage
from chat.refusals import unavailable
from chat.views.guard import refusal_response


def _is_of_redis(error: BaseException) -> bool:
    if not find_spec("redis"):
        return False
    redis = import_module("redis")
    return isinstance(error, (redis.ConnectionError, redis.TimeoutError))


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if error and (storage.is_outage(error) or _is_of_redis(error)):
        return _try_again(request, error)
    return defaults.server_error(request)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django takes any session that it cannot save for one that was deleted meanwhile."""
    cause: BaseException = exception
    while cause.__context__:
        cause = cause.__context__
        if storage.is_outage(cause):
            return _try_again(request, cause)
    return defaults.bad_request(request, exception)


def _try_again(request: HttpRequest, error: BaseException) -> HttpResponse:
    """Rendered without the request, whose user would have to come from the database."""
    refusal = unavailable(error)
    # Our async views answer scripts. Middleware can fail around them, as when it reads the session.
    if request.resolver_match and iscoroutinefunction(request.resolver_match.func):
        return refusal_response(refusal)
    headers = {"Retry-After": str(refusal.retry_after), "Cache-Control": "no-store"}
    return HttpResponse(render_to_string("503.html", {"refusal": refusal}), status=503, headers=headers)
