"""Ways to work outside a request: detached tasks, and short visits to the database."""

import asyncio
import contextvars
import logging
import os
import random
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, ParamSpec, TypeVar

from django.db import close_old_connections, connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver
from django.urls import get_script_prefix, set_script_prefix
from django.utils import translation

from chat import group_commit
from chat.refusals import Refusal

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# SQLite takes one writer at a time. Others would poll for its lock, and sleep on after it is free.
_database_threads = ThreadPoolExecutor(
    1 if connection.vendor == "sqlite" else 3, thread_name_prefix="chat-db"
)
# So that showing a reply never queues behind writers who wait for SQLite's lock.
_reading_threads = ThreadPoolExecutor(2, thread_name_prefix="chat-read")
# Apart, so that a shop's slow tool cannot hold up every other customer's reply.
_slow_threads = ThreadPoolExecutor(16, thread_name_prefix="chat-slow")

tasks: set[asyncio.Task[Any]] = set()
_visits = 0


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that outlives its caller. A request's context would tie it to that request's thread."""
    task = asyncio.get_running_loop().create_task(work, context=contextvars.Context())
    tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    tasks.discard(task)
    if not task.cancelled() and (error := task.exception()) and not isinstance(error, Refusal):
        logger.error("Background task failed", exc_info=error)


@receiver(connection_created)
def _decide_on_keeping(connection: Any, **signal: Any) -> None:
    """An idle SQLite connection costs nothing, and opening one costs more than most queries.

    But one to a read-only file stays read-only, and so does every other that is opened while it lasts.
    """
    name = connection.settings_dict["NAME"]
    connection.is_kept = connection.vendor == "sqlite" and os.access(name, os.W_OK)


def _releasing(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    try:
        return function(*args, **kwargs)
    finally:
        if not getattr(connection, "is_kept", False):
            close_old_connections()


async def run_db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run short ORM code off the event loop, and hold no connection afterwards. Its writes are on disk."""
    global _visits
    _visits += 1
    try:
        result, flush = await run_on(_database_threads, group_commit.run, partial(function, *args, **kwargs))
    finally:
        _visits -= 1
    if flush:
        await asyncio.wrap_future(flush)
    return result


async def quiet_moment() -> None:
    """Returns when nobody is waiting for `run_db`, or after a minute. For work that no customer waits on."""
    give_up_at, pause = time.monotonic() + 60, 0.02
    while _visits and time.monotonic() < give_up_at:
        # At random, or all who wait would see the same gap and rush it together.
        await asyncio.sleep(pause * random.uniform(1, 2))
        pause = min(2 * pause, 4)


async def run_reading(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `run_db`, for code that writes nothing."""
    return await run_on(_reading_threads, function, *args, **kwargs)


async def run_slow(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `run_db`, for code that may wait on something else: a tool, a mail server."""
    return await run_on(_slow_threads, function, *args, **kwargs)


async def run_on(
    threads: ThreadPoolExecutor, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """Like `run_db`, on the caller's own threads."""
    work = partial(_releasing, function, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(threads, in_this_context(work))


def in_this_context(work: Callable[[], T]) -> Callable[[], T]:
    """Lets another thread do the work with the caller's trace, language and URL prefix."""
    # A copied context carries only the trace: asgiref hides Django's state from any other thread.
    language, prefix = translation.get_language(), get_script_prefix()

    def restored() -> T:
        set_script_prefix(prefix)
        with translation.override(language):
            return work()

    return partial(contextvars.copy_context().run, restored)
