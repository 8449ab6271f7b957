"""Lets the commits of SQLite's one writer thread share their flushes to disk.

Under `synchronous=FULL` that thread would sleep through a flush for each commit, with every other customer's
write queued behind it. Here it commits without one, another thread flushes the log, and the caller waits.
"""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from typing import Any, TypeVar

from django.db import OperationalError, connection

T = TypeVar("T")

_flusher = ThreadPoolExecutor(1, thread_name_prefix="chat-flush")
_clock = count(1)
# When the last flush that has ended began.
_flushed_at = 0


def run(work: Callable[[], T]) -> tuple[T, Future[None] | None]:
    """On the writer thread. What `work` wrote is on disk once the future, if there is one, is done."""
    if connection.vendor != "sqlite":
        return work(), None
    connection.ensure_connection()
    database = connection.connection
    log, changes = _take_over_flushing(connection), database.total_changes
    result = work()
    if log and database.total_changes != changes:
        return result, _flusher.submit(_flush, log, next(_clock))
    return result, None


def _take_over_flushing(wrapper: Any) -> str:
    """Gives the log's path. A database without a write-ahead log goes on flushing by itself."""
    database = wrapper.connection
    if getattr(wrapper, "flushing_taken_from", None) is not database:
        wrapper.flushing_taken_from, wrapper.log_path = database, ""
        if wrapper.is_kept and database.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            wrapper.log_path = database.execute("PRAGMA database_list").fetchall()[0][2] + "-wal"
            database.execute("PRAGMA synchronous=NORMAL")
    return str(wrapper.log_path)


def _flush(log: str, committed_at: int) -> None:
    global _flushed_at
    if committed_at < _flushed_at:
        return
    began_at = next(_clock)
    try:
        # SQLite holds no lock on this file, so closing it releases none.
        with open(log, "rb+", buffering=0) as file:
            os.fsync(file.fileno())
    except OSError as error:
        raise OperationalError(f"The log could not be flushed: {error.strerror}") from error
    _flushed_at = began_at
