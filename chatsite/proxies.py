"""Finds a request's real client and scheme behind a reverse proxy."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from django.conf import settings
from django.http.request import split_domain_port

from chat.routing import Application

Scope = dict[str, Any]


def behind_proxies(application: Application) -> Application:
    async def corrected(scope: Scope, receive: Any, send: Any) -> None:
        await application(_corrected(scope), receive, send)

    return corrected


def _corrected(scope: Scope) -> Scope:
    if scope["type"] != "http":
        return scope
    if scope["path"] == "/healthz":
        # A load balancer asks by address. The answer holds no link, so no host could poison it.
        return {**scope, "headers": [(b"host", b"localhost")]}
    if not settings.PUBLIC_HOST:
        return scope
    return {**scope, "scheme": _scheme(scope), "client": _client(scope)}


def _values(scope: Scope, name: bytes) -> list[str]:
    lines = (value.decode("latin-1") for key, value in scope["headers"] if key == name)
    return [part.strip() for line in lines for part in line.split(",")]


def _scheme(scope: Scope) -> str:
    """https unless we are told otherwise, so that a proxy which says nothing causes no redirect loop.

    Anybody may tell us: all that a lie gets is a redirect.
    """
    said_plain = _values(scope, b"x-forwarded-proto")[:1] == ["http"]
    return "https" if settings.SECURE_SSL_REDIRECT and not said_plain else "http"


def _client(scope: Scope) -> Any:
    """The nearest hop that is not a trusted proxy. What lies beyond it is that hop's own claim."""
    client = scope.get("client")
    # A bare proxy_pass rewrites Host, and hands on whatever X-Forwarded-For the client wrote.
    if not client or [split_domain_port(host)[0] for host in _values(scope, b"host")] != [
        settings.PUBLIC_HOST
    ]:
        return client
    address = _address(client[0])
    hops = _values(scope, b"x-forwarded-for")
    while hops and address and any(address in network for network in settings.TRUSTED_PROXIES):
        if address := _address(hops.pop()):
            client = (str(address), 0)
    return client


@lru_cache(maxsize=1024)
def _address(hop: str) -> IPv4Address | IPv6Address | None:
    try:
        # Some load balancers add the port.
        address = ip_address(split_domain_port(hop)[0].strip("[]") or hop)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
