"""The process's one SDK client."""

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.request import getproxies

from chat.claude.errors import ClaudeError
from chat.claude.pacing import note_connection

if TYPE_CHECKING:
    from aiohttp import ClientSession
    from anthropic import AsyncAnthropic

MAX_CONNECTIONS = 10_000


def load_sdk() -> None:
    """For a server, whose first reply must not stall the event loop on an import."""
    import_module("anthropic")


def api_key() -> str:
    return os.environ.get("ANTHROPIC_API_KEY", "").strip()


def base_url() -> str:
    configured = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
    # The SDK appends /v1 itself.
    return configured.rstrip("/").removesuffix("/v1")


def _session() -> "ClientSession":
    import aiohttp
    import httpx2

    connector = aiohttp.TCPConnector(limit=MAX_CONNECTIONS, ssl=httpx2.create_ssl_context())
    return aiohttp.ClientSession(
        connector=connector, cookie_jar=aiohttp.DummyCookieJar(), middlewares=[note_connection]
    )


@cache
def client() -> "AsyncAnthropic":
    import anthropic
    import httpx2
    from httpx_aiohttp.httpx2 import AiohttpTransport

    # Without an explicit key the SDK would look for credentials on disk.
    if not api_key():
        raise ClaudeError("upstream", "ANTHROPIC_API_KEY is not set", retryable=False)
    return anthropic.AsyncAnthropic(
        api_key=api_key(),
        base_url=base_url(),
        # Retries are ours: the SDK's would ignore the turn's deadline and never show in the log.
        max_retries=0,
        # Our own spans cover each call, and no variable can make them carry text.
        open_telemetry=False,
        http_client=anthropic.DefaultAioHttpClient(
            limits=httpx2.Limits(max_connections=MAX_CONNECTIONS),
            # With a transport of ours, the client would no longer heed HTTPS_PROXY.
            transport=None if getproxies().keys() - {"no"} else AiohttpTransport(client=_session),
        ),
    )


async def close_client() -> None:
    if client.cache_info().currsize:
        await client().close()
        client.cache_clear()
