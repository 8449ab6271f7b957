"""The connections under the SDK's client."""

import asyncio
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from httpx_aiohttp.httpx2 import AiohttpTransport

from chat.claude.pacing import note_connection

MAX_CONNECTIONS = 10_000


class _Connector(aiohttp.TCPConnector):
    """Closing TLS waits up to 30 s for the other side to agree, and the model would write on meanwhile."""

    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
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
    return AiohttpTransport(client=_session, proxy=_proxy(url))
