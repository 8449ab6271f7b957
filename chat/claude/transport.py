"""The connections under the SDK's client."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from httpx_aiohttp.httpx2 import AiohttpTransport

from chat.claude.pacing import note_connection
from chat.claude.response import MAX_PAGE_BYTES, Response

MAX_CONNECTIONS = 10_000
ERROR_BODY_SECONDS = 5.0

_response: ContextVar[Response] = ContextVar("response")


@contextmanager
def filling(response: Response) -> Iterator[None]:
    """Keeps `may_be_billed` up to date. The SDK does not say whether a request has left."""
    token = _response.set(response)
    try:
        yield
    finally:
        _response.reset(token)


class _Transport(AiohttpTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        answer = await super().handle_async_request(request)
        is_page = answer.headers.get("content-type", "").startswith("text/html")
        _response.get().may_be_billed = answer.is_success and not is_page
        return answer if answer.is_success else await _shortened(answer)


async def _shortened(answer: httpx2.Response) -> httpx2.Response:
    """The SDK would read the whole body of an error or a redirect, however long."""
    body = b""
    # The status counts even if the body cannot be read.
    with suppress(TimeoutError, httpx2.RequestError):
        async with asyncio.timeout(ERROR_BODY_SECONDS), aclosing(answer.aiter_bytes()) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) >= MAX_PAGE_BYTES:
                    break
    await answer.aclose()
    answer.headers.pop("content-encoding", None)
    return httpx2.Response(answer.status_code, headers=answer.headers, content=body[:MAX_PAGE_BYTES])


class _Connector(aiohttp.TCPConnector):
    """Closing TLS waits up to 30 s for the other side to agree, and the model would write on meanwhile."""

    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
        _response.get().may_be_billed = True
        transport = connection.transport

        def released() -> None:
            # Soon, because aiohttp calls back before it decides whether to keep the connection.
            asyncio.get_running_loop().call_soon(_drop_if_closing, transport)

        connection.add_callback(released)
        return connection


def _drop_if_closing(transport: asyncio.Transport | None) -> None:
    if transport and transport.is_closing():
        transport.abort()


def _session() -> aiohttp.ClientSession:
    connector = _Connector(limit=MAX_CONNECTIONS, ssl=httpx2.create_ssl_context())
    return aiohttp.ClientSession(
        connector=connector, cookie_jar=aiohttp.DummyCookieJar(), middlewares=[note_connection]
    )


def _proxy(url: str) -> httpx2.Proxy | None:
    """Given a transport, the client no longer heeds HTTPS_PROXY and NO_PROXY itself."""
    address, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return None
    return httpx2.Proxy(proxy if "://" in proxy else f"http://{proxy}")


def transport_to(url: str) -> AiohttpTransport:
    return _Transport(client=_session, proxy=_proxy(url))
