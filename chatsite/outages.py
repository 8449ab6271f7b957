"""Tells an outage of the database or Redis, which will pass, from a fault in the code."""

import sys
from importlib import import_module
from importlib.util import find_spec

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views import defaults

from chat.refusals import DATABASE_OUTAGE, unavailable


def _outages() -> tuple[type[Exception], ...]:
    if not find_spec("redis"):
        return DATABASE_OUTAGE
    redis = import_module("redis")
    return *DATABASE_OUTAGE, redis.ConnectionError, redis.TimeoutError


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the request, whose user would have to come from the database."""
    if not isinstance(error := sys.exception(), _outages()):
        return defaults.server_error(request)
    refusal = unavailable(error)
    headers = {"Retry-After": str(refusal.retry_after), "Cache-Control": "no-store"}
    return HttpResponse(render_to_string("503.html", {"refusal": refusal}), status=503, headers=headers)
