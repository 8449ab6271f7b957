"""Gets deleted text out of SQLite's files.

`secure_delete` overwrites a deleted row, but not the copies that were left behind whenever the row or one of
its index entries moved between pages. Only writing the file anew removes those.
"""

from typing import Any

from django.db import connection
from django.db.models import F
from django.utils import timezone

from chat.models import Turn

# Writers wait while SQLite waits for its readers.
CHECKPOINT_PATIENCE_MS = 1000


def prepare_connection(connection: Any, **signal: Any) -> None:
    """On every connection, because each save of a running reply frees the pages of the last."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA secure_delete = ON")


def rewrite() -> None:
    locked_at = timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    # Running replies could not renew their leases meanwhile.
    Turn.objects.unfinished().update(lease_until=F("lease_until") + (timezone.now() - locked_at))


def empty_the_log() -> bool:
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_PATIENCE_MS}")
        try:
            return not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
