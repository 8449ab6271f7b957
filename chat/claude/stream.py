"""Makes one streamed call."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from chat.claude.client import client
from chat.claude.errors import from_sdk
from chat.claude.pacing import FULL_READ, Pace, paced
from chat.claude.response import Response
from chat.conf import conf

CONNECT_SECONDS = 10.0
# For the end of the body, after the last event.
LINGER_SECONDS = 0.08


async def stream_call(request: dict[str, Any], response: Response, show: Callable[[str], bool]) -> None:
    """Fill `response`, passing text to `show`, which says whether anything became visible.

    Returns only after `message_stop`. Cancelling it closes the connection, which ends the billing.
    """
    from chat.claude.transport import filling

    with paced() as pace, filling(response):
        await _call(request, response, show, pace)


async def _call(request: dict[str, Any], response: Response, show: Callable[[str], bool], pace: Pace) -> None:
    import anthropic

    fields = dict(request)
    betas = fields.pop("betas", None)
    try:
        async with client().messages.with_streaming_response.create(
            model=fields.pop("model"),
            max_tokens=fields.pop("max_tokens"),
            messages=[],
            stream=True,
            # As they are: the SDK's typed path would walk the whole history and refuse newer fields.
            extra_body=fields,
            timeout=anthropic.Timeout(conf().stall_seconds, connect=CONNECT_SECONDS),
            extra_headers={"anthropic-beta": ",".join(betas)} if betas else None,
        ) as raw:
            response.request_id = raw.headers.get("request-id", "")[:100]
            await _read(raw.iter_bytes(), response, show, pace)
    except anthropic.APIError as error:
        response.request_id = getattr(error, "request_id", None) or response.request_id
        raise from_sdk(error) from error
    if not response.complete:
        raise response.broken("the stream ended without message_stop")


async def _read(chunks: Any, response: Response, show: Callable[[str], bool], pace: Pace) -> None:
    import anthropic

    async for chunk in chunks:
        shown = show(response.feed(chunk))
        if response.failure:
            raise response.failure
        if response.complete:
            # Reading to the end frees the connection for the next call; the reply is whole either way.
            with suppress(TimeoutError, anthropic.APIError):
                async with asyncio.timeout(LINGER_SECONDS):
                    await anext(chunks, None)
            return
        if shown and len(chunk) < FULL_READ:
            await pace.rest()
