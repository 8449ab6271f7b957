"""What the staff's live pages share: a limit on streams, and an end to each when its reader's right ends."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from django.http import HttpRequest

from chat import sessions
from chat.background import run_db
from chat.conf import conf
from chat.refusals import Refusal
from chat.sessions import SignIn
from chat.turns import hub
from chat.turns.hub import Watcher
from chat.views.frames import page_id
from chat.views.streams import hold_until_closed

PERMISSION_CHECK_SECONDS = 5.0


def watch(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> Watcher:
    """A watcher that is in the hub for as long as the request lasts."""
    watcher = Watcher(sign_in, conversation_id, page_id(request.GET), is_staff=True)
    return hold_until_closed(request, _watching(watcher))


@contextmanager
def _watching(watcher: Watcher) -> Iterator[Watcher]:
    hub.replace_earlier(watcher)
    if len(hub.by_staff.get(watcher.customer_key, ())) >= conf().max_connections:
        raise Refusal(429, "too_many_connections", "You have too many live pages open.", retry_after=5)
    hub.add(watcher)
    try:
        yield watcher
    finally:
        hub.remove(watcher)


async def wakings(watcher: Watcher, may: Callable[[Any], bool]) -> AsyncIterator[None]:
    """Yields at once, at each waking and after each check, while the reader is signed in and `may`."""
    check_at = time.monotonic() + PERMISSION_CHECK_SECONDS
    while not watcher.signed_out:
        if time.monotonic() >= check_at:
            if not await run_db(_still_admitted, watcher.sign_in, may):
                return
            check_at = time.monotonic() + PERMISSION_CHECK_SECONDS
        yield
        with suppress(TimeoutError):
            async with asyncio.timeout(check_at - time.monotonic()):
                await watcher.wait()


def _still_admitted(sign_in: SignIn, may: Callable[[Any], bool]) -> bool:
    try:
        # A fresh user, because an instance remembers its permissions.
        return may(sessions.authenticate(sign_in.session_key).customer)
    except Refusal:
        return False
