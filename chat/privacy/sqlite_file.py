"""Gets deleted text out of SQLite's files.

`secure_delete` overwrites a deleted row, but not the copies that were left behind whenever the row or one of
its index entries moved between pages. Only writing the table anew removes those.
"""

import time
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from chat import fulltext
from chat.models import Order, Photo, Turn

# Longer than a writer that waits for SQLite sleeps between its attempts.
PAUSE_SECONDS = 0.11
# Writers wait while SQLite waits for its readers.
CHECKPOINT_PATIENCE_MS = 1000
APPS = {"chat", "admin", "sessions", "account", "socialaccount"}


def prepare_connection(connection: Any, **signal: Any) -> None:
    """On every connection, because each save of a running reply frees the pages of the last."""
    if connection.vendor == "sqlite":
        connection.connection.execute("PRAGMA secure_delete = ON")


def rewrite_tables(*, with_orders: bool) -> None:
    """One to a transaction, so that chats wait for one table and not, as with VACUUM, for the whole file."""
    with connection.constraint_checks_disabled():
        for table in _tables(with_orders):
            with transaction.atomic():
                locked_at = timezone.now()
                _rewrite(table)
                held = timezone.now() - locked_at
                # Running replies could not renew their leases meanwhile.
                Turn.objects.unfinished().update(lease_until=F("lease_until") + held)
            # A writer's sleeps grow with the time that it has waited.
            time.sleep(min(2 * held.total_seconds(), PAUSE_SECONDS))


def _tables(with_orders: bool) -> list[str]:
    # Photos are most of a large file, and all but their first bytes lie on pages of their own.
    spared: list[Any] = [Photo]
    if not with_orders:
        spared += [Order, *(relation.related_model for relation in Order._meta.related_objects)]
    models = [get_user_model(), *(model for model in apps.get_models() if model._meta.app_label in APPS)]
    tables = {model._meta.db_table for model in models} - {model._meta.db_table for model in spared}
    tables |= {f"{fulltext.MESSAGES.name}_{part}" for part in ("data", "idx")}
    # A shop's router may keep some of them in another database.
    return sorted(tables.intersection(connection.introspection.table_names()))


def _rewrite(table: str) -> None:
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        names = cursor.execute("SELECT name FROM pragma_table_info(%s)", [table]).fetchall()
        columns = ", ".join(quote(name) for (name,) in names)
        # No row changes, so no trigger may fire, and an index is built faster at the end than row by row.
        parts = cursor.execute(
            "SELECT type, name, sql FROM sqlite_master "
            "WHERE tbl_name = %s AND type IN ('index', 'trigger') AND sql IS NOT NULL",
            [table],
        ).fetchall()
        for statement in (
            *(f"DROP {kind} {quote(name)}" for kind, name, _ in parts),
            f"CREATE TEMP TABLE kept_rows AS SELECT {columns} FROM {quote(table)}",
            f"DELETE FROM {quote(table)}",
            f"INSERT INTO {quote(table)} ({columns}) SELECT * FROM kept_rows",
            "DROP TABLE kept_rows",
            *(definition for _, _, definition in parts),
        ):
            cursor.execute(statement)


def vacuum() -> None:
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")


def empty_the_log() -> bool:
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_PATIENCE_MS}")
        try:
            return not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
