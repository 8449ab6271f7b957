"""Copies a PostgreSQL database out with pg_dump, and in with psql."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.core.management import CommandError
from django.db import connection

from chatsite.backups import contents


@contextmanager
def _running(program: str, *arguments: str, **pipes: Any) -> Iterator[subprocess.Popen[bytes]]:
    from psycopg import conninfo, pq

    if not shutil.which(program):
        raise CommandError(f"{program} is not installed. It is in PostgreSQL's client package.")
    params = connection.get_connection_params()
    # libpq marks its passwords with "*". They stay off the command line, which every user can read.
    public = {option.keyword.decode() for option in pq.Conninfo.get_defaults() if option.dispchar != b"*"}
    address = conninfo.make_conninfo(**{name: params[name] for name in params if name in public})
    password = {"PGPASSWORD": str(params["password"])} if params.get("password") else {}
    command = [program, "--no-password", "--dbname", address, *arguments]
    try:
        with subprocess.Popen(command, env=os.environ | password, **pipes) as process:
            yield process
    except BrokenPipeError:
        # A program that fails breaks its pipe, and its status says more.
        if not process.wait():
            raise
    if process.returncode:
        raise CommandError(f"{program} failed with status {process.returncode}. Nothing was changed.")


def dump(out: IO[bytes], folder: Path) -> None:
    # The new database may have other roles, and its owner need not own the extensions that have comments.
    options = "--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces"
    with _running("pg_dump", *options, stdout=subprocess.PIPE) as process:
        assert process.stdout
        shutil.copyfileobj(process.stdout, out)


def load(source: IO[bytes]) -> None:
    """In one transaction. psql's own option for that would commit half a script if we were killed."""
    clearing = _clearing()
    options = "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"
    with _running("psql", *options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        process.stdin.write(f"BEGIN;\n{clearing}\n".encode())
        process.stdin.writelines(_definitions(source))
        shutil.copyfileobj(source, process.stdin)
        process.stdin.write(b"\nCOMMIT;\n")


def _definitions(source: IO[bytes]) -> Iterator[bytes]:
    """The dump up to its first rows."""
    for line in source:
        # pg_dump writes this from version 17 on, even for an older server, which would refuse it.
        if line != b"SET transaction_timeout = 0;\n":
            yield line.replace(b"CREATE SCHEMA ", b"CREATE SCHEMA IF NOT EXISTS ")
        if line.startswith(b"COPY "):
            return


def _clearing() -> str:
    """SQL that removes what `migrate` made. It looks for data again, now that nobody can add any."""
    quote, names = connection.ops.quote_name, connection.introspection.table_names()
    if not names:
        return ""
    tables = ", ".join(map(quote, names))
    any_row = " OR ".join(f"EXISTS (SELECT FROM {quote(name)})" for name in contents.data_tables())
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT tgfoid::regproc::text FROM pg_trigger "
            "WHERE NOT tgisinternal AND tgrelid::regclass::text = ANY(%s)",
            [names],
        )
        trigger_functions = [name for (name,) in cursor.fetchall()]
    return "\n".join(
        [
            f"LOCK TABLE {tables};",
            f"DO $$BEGIN IF {any_row or 'FALSE'} THEN RAISE 'The database holds data'; END IF; END$$;",
            f"DROP TABLE {tables};",
            *(f"DROP FUNCTION {name};" for name in trigger_functions),
        ]
    )
