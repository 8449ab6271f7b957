"""Makes our views behave the same whatever the settings and middleware of the project around them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar
from urllib.parse import urlsplit

from asgiref.sync import iscoroutinefunction
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.templatetags.static import static
from django.urls import URLPattern

from chat.orders.gateway import OrdersUnavailable

V = TypeVar("V", bound=Callable[..., Any])


def self_contained(view: V) -> V:
    """For a view that decides itself who may come in, and what is a transaction.

    ATOMIC_REQUESTS would refuse an async view, and LoginRequiredMiddleware would redirect a script.
    """
    for alias in settings.DATABASES:
        view = transaction.non_atomic_requests(alias)(view)
    return login_not_required(view)


def static_origin() -> str:
    """Empty if the project serves its static files itself."""
    address = urlsplit(static("chat/base.css"))
    return address.netloc and f"{address.scheme}://{address.netloc}".removeprefix("://")


def _page(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    @wraps(view)
    def page(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            response = view(request, **kwargs)
        except OrdersUnavailable:
            response = render(request, "chat/orders_unavailable.html", status=503)
            response["Cache-Control"] = "no-store"
        sources = f"'self' {static_origin()}".strip()
        # CSP middleware, django-csp's or Django's, leaves a policy that is there already.
        response["Content-Security-Policy"] = (
            f"default-src {sources}; base-uri 'none'; object-src 'none'; frame-ancestors 'none'; "
            "form-action 'self'"
        )
        return response

    return page


def hosted(*patterns: URLPattern) -> list[URLPattern]:
    """Our pages are the sync views. The async ones answer scripts."""
    for pattern in patterns:
        view = pattern.callback
        pattern.callback = self_contained(view if iscoroutinefunction(view) else _page(view))
    return list(patterns)
