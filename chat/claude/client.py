"""The process's one SDK client."""

import os
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from chat.claude.errors import OUT_OF_SERVICE, ClaudeError, Trouble

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic


def load_sdk() -> None:
    """For a server, whose first reply must not stall the event loop on an import."""
    import_module("anthropic")
    import_module("chat.claude.transport")


def api_key() -> str:
    return os.environ.get("ANTHROPIC_API_KEY", "").strip()


def base_url() -> str:
    configured = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
    # The SDK appends /v1 itself.
    return configured.rstrip("/").removesuffix("/v1")


@cache
def client() -> "AsyncAnthropic":
    import anthropic

    from chat.claude.transport import transport_to

    # Without an explicit key the SDK would look for credentials on disk.
    if not api_key():
        raise ClaudeError(
            OUT_OF_SERVICE, "ANTHROPIC_API_KEY is not set", retryable=False, trouble=Trouble.KEY
        )
    return anthropic.AsyncAnthropic(
        api_key=api_key(),
        base_url=base_url(),
        # Retries are ours: the SDK's would ignore the turn's deadline and never show in the log.
        max_retries=0,
        # Our own spans cover each call, and no variable can make them carry text.
        open_telemetry=False,
        http_client=anthropic.DefaultAioHttpClient(transport=transport_to(base_url())),
    )


async def close_client() -> None:
    if client.cache_info().currsize:
        await client().close()
        client.cache_clear()
