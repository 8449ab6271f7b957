"""Whether the database takes writes. One that is full or read-only still answers every query."""

import asyncio
import errno
import time
from contextlib import suppress
from datetime import date

from django.db import Error, ProgrammingError, connection, transaction

from chat.background import run_db, spawn
from chat.models import LedgerDay
from chat.refusals import DATABASE_OUTAGE

UNREACHABLE = "database unreachable"
NOT_WRITABLE = "database full or read-only"
# However often strangers ask, a process writes no more often than this.
FRESH_SECONDS = 2.0
# A little more than a message needs. A smaller write may fit where no message does.
PROBE_BYTES = 128 * 1024
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

_probing: asyncio.Task[bool] | None = None
_probed_at = 0.0


def is_outage(error: BaseException) -> bool:
    """Of the database, or of the disk on which a large request waits."""
    return isinstance(error, DATABASE_OUTAGE) or (isinstance(error, OSError) and error.errno in _NO_SPACE)


async def problem() -> str:
    """Empty if a query works now, and a write did just now."""
    try:
        await run_db(LedgerDay.objects.exists)
    except Error:
        return UNREACHABLE
    return "" if await asyncio.shield(_shared_probe()) else NOT_WRITABLE


def _shared_probe() -> asyncio.Task[bool]:
    global _probing
    is_old = time.monotonic() - _probed_at > FRESH_SECONDS
    if not _probing or _probing.cancelled() or (_probing.done() and is_old):
        _probing = spawn(_probe())
    return _probing


async def _probe() -> bool:
    global _probed_at
    try:
        await run_db(_write)
    except Error:
        return False
    finally:
        _probed_at = time.monotonic()
    return True


def _write() -> None:
    """Needs new space, and leaves nothing behind."""
    if connection.vendor == "sqlite":
        with transaction.atomic():
            LedgerDay.objects.create(day=date.min, account="probe", recent=" " * PROBE_BYTES).delete()
        return
    # A row would find room in its table on a full disk. A temporary table needs a file, and is not logged.
    # A role that may not make one is told so only if the database is not read-only.
    with suppress(ProgrammingError), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            "CREATE TEMPORARY TABLE chat_probe ON COMMIT DROP AS "
            f"SELECT ''::name FROM generate_series(1, {PROBE_BYTES // 64})"
        )


def renew_read_only_connections() -> None:
    """One that was opened while PostgreSQL was read-only stays so, and the pool would keep it for an hour."""
    if pool := getattr(connection, "pool", None):
        with connection.cursor() as cursor:
            cursor.execute("SHOW transaction_read_only")
            if cursor.fetchone() == ("on",):
                pool.drain()
