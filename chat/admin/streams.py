"""What the staff's live pages share: a limit on streams, and an end to each when its reader's right ends."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from chat import sessions
from chat.background import run_db
from chat.conf import conf
from chat.refusals import Refusal
from chat.sessions import SignIn
from chat.turns.hub import Watcher

PERMISSION_CHECK_SECONDS = 5.0

_open_streams: Counter[object] = Counter()


@contextmanager
def watching(
    watcher: Watcher, add: Callable[[Watcher], None], remove: Callable[[Watcher], None]
) -> Iterator[Watcher]:
    reader = watcher.sign_in.customer.pk
    if _open_streams[reader] >= conf().max_connections:
        raise Refusal(429, "too_many_connections", "You have too many live pages open.", retry_after=5)
    add(watcher)
    _open_streams[reader] += 1
    try:
        yield watcher
    finally:
        _open_streams[reader] -= 1
        remove(watcher)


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
