"""Copies a SQLite database out and in, with SQLite's own backup calls."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

from django.core.management import CommandError
from django.db import OperationalError, connection

from chatsite.backups import contents


@contextmanager
def _scratch(folder: Path) -> Iterator[tuple[IO[bytes], sqlite3.Connection]]:
    """One empty file, open both ways. Its name goes at once, so that a killed process leaves nothing."""
    with ExitStack() as stack:
        with tempfile.NamedTemporaryFile(dir=folder, prefix=".orderline-", suffix=".partial") as named:
            file = stack.enter_context(open(named.name, "r+b"))
            database = stack.enter_context(closing(sqlite3.connect(named.name)))
        yield file, database


def dump(out: IO[bytes], folder: Path) -> None:
    with connection.cursor() as cursor:
        # The copy takes pages as they are, and a damaged one must not replace a sound backup.
        [(verdict,)] = cursor.execute("PRAGMA quick_check(1)").fetchall()
    if verdict != "ok":
        raise CommandError(f"The database is damaged, so no backup was made: {verdict}")
    with _scratch(folder) as (file, copy):
        copy.execute("PRAGMA journal_mode=OFF")
        copy.execute("PRAGMA synchronous=OFF")
        # In one step, which reads one snapshot. In several, it starts again whenever somebody writes.
        connection.connection.backup(copy, pages=-1)
        shutil.copyfileobj(file, out)


def load(source: IO[bytes]) -> None:
    """In one transaction."""
    folder = Path(connection.settings_dict["NAME"]).resolve().parent
    try:
        _lock_others_out()
        contents.refuse_if_used()
        with _scratch(folder) as (file, copy):
            shutil.copyfileobj(source, file)
            # These two bytes of the header say "not in WAL mode", which needs files named after this one.
            file.seek(18)
            file.write(b"\x01\x01")
            file.flush()
            copy.backup(connection.connection)
    finally:
        connection.close()


def _lock_others_out() -> None:
    """Until the connection closes."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA busy_timeout=0")
        try:
            # SQLite leaves WAL mode only if nobody else is connected. It spares a second copy of each page.
            cursor.execute("PRAGMA journal_mode=DELETE")
            cursor.execute("PRAGMA locking_mode=EXCLUSIVE")
            cursor.execute("BEGIN EXCLUSIVE")
            cursor.execute("COMMIT")
        except OperationalError as error:
            raise CommandError(f"Nothing was restored: {error}. Stop the server first.") from None
