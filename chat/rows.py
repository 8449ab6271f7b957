"""Single-table queries for the path that every reply takes. Everything else uses the ORM.

The ORM takes ten times as long to build such a query as the database takes to run it. Here the SQL of each
shape is built once. Conditions are written as in `filter()`, values go through the model's own fields, and
no signal is sent.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

M = TypeVar("M", bound=models.Model)

_OPERATORS = {"": "=", "gt": ">", "gte": ">="}
# A name with its lookup, and for `in` the number of values or for `isnull` the answer.
_Shape = tuple[tuple[str, int], ...]


def find(
    model: type[M], *, lock: bool = False, last: bool = False, without: str = "", **conditions: Any
) -> list[M]:
    """In order of primary key. `last` gives the newest row only, and `without` defers a field."""
    names = _names(model, without)
    found = values(model, *names, lock=lock, last=last, **conditions)
    return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in found]


def values(
    model: type[models.Model],
    *names: str,
    lock: bool = False,
    last: bool = False,
    raw: bool = False,
    **conditions: Any,
) -> list[tuple[Any, ...]]:
    """`raw` leaves the values as the driver gives them."""
    database = connections[DEFAULT_DB_ALIAS]
    shape, params = _bind(model, conditions, database)
    # SQLite has the whole database locked already. A full row lock would deadlock on PostgreSQL with
    # writers of rows that only refer to this one.
    sql, readers = _select(model, names, shape, last, lock and database.vendor != "sqlite")
    with database.cursor() as cursor:
        cursor.execute(sql, params)
        found: list[tuple[Any, ...]] = cursor.fetchall()
    if raw or not any(readers):
        return found
    return [
        tuple(
            [read(one) if read and one is not None else one for read, one in zip(readers, row, strict=True)]
        )
        for row in found
    ]


def insert(instance: M) -> M:
    """For a model whose key the database gives."""
    model, database = type(instance), connections[DEFAULT_DB_ALIAS]
    names = _names(model, "id")
    with database.cursor() as cursor:
        cursor.execute(_insert(model) + " RETURNING id", _prepare(instance, names, database))
        [(instance.pk,)] = cursor.fetchall()
    instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS
    return instance


def upsert(instances: Sequence[models.Model], unique: Sequence[str], changing: Sequence[str]) -> None:
    if instances:
        model, database = type(instances[0]), connections[DEFAULT_DB_ALIAS]
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in changing)
        sql = f"{_insert(model)} ON CONFLICT ({', '.join(unique)}) DO UPDATE SET {changes}"
        with database.cursor() as cursor:
            cursor.executemany(sql, [_prepare(one, _names(model, "id"), database) for one in instances])


def update(model: type[models.Model], conditions: dict[str, Any], **changes: Any) -> int:
    """Gives the number of rows that matched."""
    database = connections[DEFAULT_DB_ALIAS]
    shape, params = _bind(model, conditions, database)
    stored = [_field(model, name).get_db_prep_save(value, database) for name, value in changes.items()]
    with database.cursor() as cursor:
        cursor.execute(_update(model, tuple(changes), shape), stored + params)
        return int(cursor.rowcount)


def save(instance: models.Model, *names: str) -> None:
    update(type(instance), {"pk": instance.pk}, **{name: getattr(instance, name) for name in names})


def _prepare(instance: models.Model, names: Iterable[str], database: Any) -> list[Any]:
    model = type(instance)
    return [_field(model, name).get_db_prep_save(getattr(instance, name), database) for name in names]


def _bind(model: type[models.Model], conditions: dict[str, Any], database: Any) -> tuple[_Shape, list[Any]]:
    shape, params = [], []
    for key, value in conditions.items():
        name, _, lookup = key.partition("__")
        given = () if lookup == "isnull" else value if lookup == "in" else (value,)
        shape.append((key, value if lookup == "isnull" else len(given)))
        params += [_field(model, name).get_db_prep_value(one, database) for one in given]
    return tuple(shape), params


@lru_cache(maxsize=1024)
def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.pk if name == "pk" else model._meta.get_field(name)


@lru_cache
def _names(model: type[models.Model], without: str) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields if field.name != without)


def _column(model: type[models.Model], name: str) -> str:
    return f'"{_field(model, name).column}"'


def _where(model: type[models.Model], shape: _Shape) -> str:
    def condition(key: str, count: int) -> str:
        name, _, lookup = key.partition("__")
        if lookup == "isnull":
            return f"{_column(model, name)} IS {'NULL' if count else 'NOT NULL'}"
        if lookup == "in":
            return f"{_column(model, name)} IN ({', '.join(['%s'] * count) or 'NULL'})"
        return f"{_column(model, name)} {_OPERATORS[lookup]} %s"

    return " AND ".join(condition(*part) for part in shape)


def _in_utc(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _reader(field: Any) -> Callable[[Any], Any] | None:
    field = field.target_field if field.is_relation else field
    if isinstance(field, models.DateTimeField):
        return _in_utc
    as_it_comes = isinstance(field, models.IntegerField | models.CharField) or type(field) is models.TextField
    return None if as_it_comes else field.to_python


@lru_cache(maxsize=256)
def _select(
    model: type[models.Model], names: tuple[str, ...], shape: _Shape, last: bool, lock: bool
) -> tuple[str, list[Callable[[Any], Any] | None]]:
    sql = (
        f'SELECT {", ".join(_column(model, name) for name in names)} FROM "{model._meta.db_table}" '
        f"WHERE {_where(model, shape)} ORDER BY {_column(model, 'pk')}"
        f"{' DESC LIMIT 1' * last}{' FOR NO KEY UPDATE' * lock}"
    )
    return sql, [_reader(_field(model, name)) for name in names]


@lru_cache
def _insert(model: type[models.Model]) -> str:
    columns = [_column(model, name) for name in _names(model, "id")]
    slots = ", ".join(["%s"] * len(columns))
    return f'INSERT INTO "{model._meta.db_table}" ({", ".join(columns)}) VALUES ({slots})'


@lru_cache(maxsize=256)
def _update(model: type[models.Model], names: tuple[str, ...], shape: _Shape) -> str:
    changes = ", ".join(f"{_column(model, name)} = %s" for name in names)
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {_where(model, shape)}'
