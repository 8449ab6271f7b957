"""Asks the configured order source, and keeps a slow or failing one from holding up the rest of the chat."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any, ParamSpec, TypeVar

from django.core.exceptions import ImproperlyConfigured
from django.db import close_old_connections, connections
from django.utils.module_loading import import_string

from chat.background import in_this_context, run_db, run_on, run_reading
from chat.conf import conf
from chat.orders.source import OrderSource
from chat.orders.tables import OrderTables

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

CALLS_AT_ONCE = 8
MAX_WAITING = 32

_source_threads = ThreadPoolExecutor(CALLS_AT_ONCE, thread_name_prefix="chat-orders")
# More than can be waiting, so that work which turns out to need no order always finds a thread.
_reader_threads = ThreadPoolExecutor(MAX_WAITING + 3, thread_name_prefix="chat-order-reader")
_waiting = threading.BoundedSemaphore(MAX_WAITING)
# Calls that were given up and still hold their thread.
_overdue: set[Future[Any]] = set()


class OrdersUnavailable(Exception):
    """The shop's order source failed or took too long. The cause is in the log."""


def uses_our_tables() -> bool:
    return not conf().order_source


def source() -> OrderSource:
    return _load(conf().order_source)


@cache
def _load(path: str) -> OrderSource:
    made = import_string(path)() if path else OrderTables()
    if not isinstance(made, OrderSource):
        raise ImproperlyConfigured("it lacks methods of OrderSource")
    return made


def ask(question: Callable[[OrderSource], T]) -> T:
    """`question` must read its answer to the end, so that no lazy query escapes the deadline."""
    if uses_our_tables():
        # They are in the chat's own database, so there is nothing to keep apart.
        return question(source())
    if len(_overdue) >= CALLS_AT_ONCE or not _waiting.acquire(blocking=False):
        logger.warning("The order source was not asked: too many calls are waiting for it")
        raise OrdersUnavailable
    try:
        return _ask_apart(question)
    finally:
        _waiting.release()


def _ask_apart(question: Callable[[OrderSource], T]) -> T:
    for connection in connections.all(initialized_only=True):
        # The source may need the very connection that this thread would hold while it waits.
        if connection.vendor != "sqlite" and not connection.in_atomic_block:
            connection.close_if_unusable_or_obsolete()
    call = _source_threads.submit(in_this_context(partial(_answer, question)))
    if not wait([call], conf().order_source_seconds).done:
        if not call.cancel():
            _overdue.add(call)
            call.add_done_callback(_overdue.discard)
        logger.error("The order source gave no answer within CHAT_ORDER_SOURCE_SECONDS")
        raise OrdersUnavailable
    if error := call.exception():
        logger.error("The order source failed", exc_info=error)
        raise OrdersUnavailable
    return call.result()


def _answer(question: Callable[[OrderSource], T]) -> T:
    try:
        return question(source())
    finally:
        close_old_connections()


async def run_with_orders(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """`run_db` for code that may read orders. Its few threads must never wait for a shop's system."""
    if uses_our_tables():
        return await run_db(function, *args, **kwargs)
    return await run_on(_reader_threads, function, *args, **kwargs)


async def read_with_orders(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The same for `run_reading`."""
    return await (run_reading if uses_our_tables() else run_with_orders)(function, *args, **kwargs)
