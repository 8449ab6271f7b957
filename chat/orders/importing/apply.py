"""Writes a plan in one transaction.

SQLite has one writer, so every chat waits while this runs. Orders, items and shipments therefore go to
the driver as plain rows: building model instances would hold the lock several times as long.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from itertools import islice
from typing import Any, TypeVar

from django.contrib.auth import get_user_model
from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections, transaction
from django.db.models import Model
from django.utils import timezone

from chat.models import Order, OrderImport, OrderItem, Shipment, order_key
from chat.orders.importing import stored
from chat.orders.importing.options import ImportRefused
from chat.orders.importing.parsed import ORDER_FIELDS, Item, Parcel
from chat.orders.importing.plan import Change, NewAccount, Plan
from chat.text import clean_text

T = TypeVar("T")

_POSTGRES_LOCK = 0x4F524445  # any number, as long as every import uses the same
_ORDER_COLUMNS = ("customer", "updated_at", *ORDER_FIELDS)


def apply_plan(plan: Plan, file_name: str) -> OrderImport:
    try:
        with transaction.atomic():
            _check_still_current(plan)
            _write_orders(plan, _create_accounts(plan))
            return OrderImport.objects.create(
                file_name=clean_text(file_name)[:255],
                created=len(plan.created),
                updated=len(plan.updated),
                unchanged=plan.unchanged,
            )
    except IntegrityError as error:
        raise ImportRefused(f"The database refused an account or an order: {error}") from error


def _check_still_current(plan: Plan) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_POSTGRES_LOCK])
    if stored.version() != plan.version:
        raise ImportRefused("Orders changed while the file was being checked. Import it again.")


def _create_accounts(plan: Plan) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for emails in _batches(sorted(plan.new_accounts)):
        users = get_user_model()._base_manager.bulk_create(map(plan.owners.new_account, emails))
        keys.update(zip(emails, (user.pk for user in users), strict=True))
    return keys


def _write_orders(plan: Plan, accounts: dict[str, Any]) -> None:
    connection, now = connections[DEFAULT_DB_ALIAS], timezone.now()
    customer_field = Order._meta.get_field("customer")

    def row(change: Change) -> list[Any]:
        owner = change.customer
        key = accounts[owner.email] if isinstance(owner, NewAccount) else owner
        values = [getattr(change.order, name) for name in ORDER_FIELDS]
        return [customer_field.get_db_prep_save(key, connection), now, *values]

    new = ([c.order.number, order_key(c.order.number), *row(c)] for c in plan.created)
    _insert(Order, ("number", "key", *_ORDER_COLUMNS), new)
    ids = dict(Order.objects.filter(updated_at=now).values_list("number", "id").iterator())
    settings = ", ".join(f"{column} = %s" for column in _columns(Order, _ORDER_COLUMNS))
    _run(
        f"UPDATE {Order._meta.db_table} SET {settings} WHERE id = %s", ([*row(c), c.id] for c in plan.updated)
    )

    for model, name, fields in ((OrderItem, "items", Item._fields), (Shipment, "parcels", Parcel._fields)):
        changed = [change for change in plan.updated if name in change.fields]
        for batch in _batches(changed):
            model.objects.filter(order__in=[change.id for change in batch]).delete()
        lines = (
            (change.id or ids[change.order.number], *line)
            for change in plan.created + changed
            for line in getattr(change.order, name)
        )
        _insert(model, ("order", *fields), lines)


def _insert(model: type[Model], fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    columns, blanks = ", ".join(_columns(model, fields)), ", ".join(["%s"] * len(fields))
    _run(f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({blanks})", rows)


def _columns(model: Any, fields: Sequence[str]) -> list[str]:
    quote = connections[DEFAULT_DB_ALIAS].ops.quote_name
    return [quote(model._meta.get_field(name).column) for name in fields]


def _run(statement: str, rows: Iterable[Sequence[Any]]) -> None:
    connection = connections[DEFAULT_DB_ALIAS]
    adapters: dict[type, Any] = {
        datetime: connection.ops.adapt_datetimefield_value,
        date: connection.ops.adapt_datefield_value,
    }
    adapted = ([adapters[type(v)](v) if type(v) in adapters else v for v in row] for row in rows)
    with connection.cursor() as cursor:
        for batch in _batches(adapted):
            cursor.executemany(statement, batch)


def _batches(values: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, stored.BATCH)):
        yield batch
