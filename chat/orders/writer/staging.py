"""Temporary tables. Filling one takes no lock that a chat could wait for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections

from chat.orders.writer.stored import BATCH


def run(statement: str, values: Sequence[Any] = ()) -> None:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(statement, values)


def table(model: Any) -> str:
    return connections[DEFAULT_DB_ALIAS].ops.quote_name(model._meta.db_table)


def column(model: Any, field: str) -> str:
    return connections[DEFAULT_DB_ALIAS].ops.quote_name(model._meta.get_field(field).column)


@contextmanager
def staged(
    name: str, model: Any, fields: Sequence[str], extra: Mapping[str, str], rows: Iterable[Sequence[Any]]
) -> Iterator[None]:
    """A table of the model's `fields` and then the `extra` columns, given with their SQL types."""
    columns = [column(model, field) for field in fields]
    columns += [f"CAST(NULL AS {kind}) AS {label}" for label, kind in extra.items()]
    run(f"CREATE TEMPORARY TABLE {name} AS SELECT {', '.join(columns)} FROM {table(model)} WHERE 1 = 0")
    try:
        blanks, remaining = f"({', '.join(['%s'] * len(columns))})", iter(rows)
        while batch := list(islice(remaining, BATCH // len(columns))):
            run(
                f"INSERT INTO {name} VALUES {', '.join([blanks] * len(batch))}",
                list(chain.from_iterable(batch)),
            )
        yield
    finally:
        with suppress(DatabaseError):  # A lost connection has taken the table with it.
            run(f"DROP TABLE {name}")
