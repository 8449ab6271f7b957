"""Writes a plan in one transaction.

SQLite has one writer, so every chat waits while that transaction runs. The rows therefore go to temporary
tables first, and under the lock the database only copies them across.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections, transaction
from django.db.models import F
from django.utils import timezone

from chat.models import Order, OrderImport, OrderItem, Shipment, Turn, order_key
from chat.orders.importing import stored
from chat.orders.importing.options import ImportRefused
from chat.orders.importing.parsed import ORDER_FIELDS, Item, Parcel
from chat.orders.importing.plan import NewAccount, Plan
from chat.orders.importing.progress import REPORT_EVERY, Progress, silent
from chat.orders.importing.staging import column, run, staged, table
from chat.text import clean_text

_POSTGRES_LOCK = 0x4F524445  # any number, as long as every import uses the same
_LINES = {"items": (OrderItem, Item._fields), "parcels": (Shipment, Parcel._fields)}
_ORDERS = Order._meta.db_table


def apply_plan(plan: Plan, file_name: str, progress: Progress = silent, user_id: Any = None) -> OrderImport:
    record = OrderImport(
        file_name=clean_text(file_name)[:255],
        uploaded_by_id=user_id,
        finished_at=plan.age.as_of,
        format=plan.file.format,
        newest_date=plan.file.newest_date,
        created=len(plan.created),
        updated=len(plan.updated),
        unchanged=plan.unchanged,
    )
    with ExitStack() as tables:
        _stage(plan, tables, progress)
        progress("Saving", 0)
        try:
            with transaction.atomic():
                locked_at = timezone.now()
                _check_still_current(plan)
                record.save()
                _copy_accounts(plan)
                _copy_orders(record)
                _copy_lines()
                _extend_leases(locked_at)
        except IntegrityError as error:
            raise ImportRefused(f"The database refused an account or an order: {error}") from error
    progress("Saving", 1)
    return record


def _check_still_current(plan: Plan) -> None:
    if connections[DEFAULT_DB_ALIAS].vendor == "postgresql":
        run("SELECT pg_advisory_xact_lock(%s)", [_POSTGRES_LOCK])
    if stored.version() != plan.version:
        raise ImportRefused("Orders changed while the file was being checked. Import it again.")


def _extend_leases(locked_at: datetime) -> None:
    """Running replies could not renew theirs meanwhile, so however slow the disk, they get the time back."""
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        Turn.objects.unfinished().update(lease_until=F("lease_until") + (timezone.now() - locked_at))


def _stage(plan: Plan, tables: ExitStack, progress: Progress) -> None:
    connection, changes = connections[DEFAULT_DB_ALIAS], plan.created + plan.updated
    moment, day = connection.ops.adapt_datetimefield_value, connection.ops.adapt_datefield_value
    users, customer = plan.owners.model, Order._meta.get_field("customer")
    logins: dict[str, str] = {}

    def counted(part: int) -> Iterator[Any]:
        for done, change in enumerate(changes):
            if not done % REPORT_EVERY:
                progress("Preparing", (part + done / len(changes)) / 3)
            yield change

    def accounts() -> Iterator[list[Any]]:
        fields, blank = _account_fields(users), users()
        shared = {f.name: f.get_db_prep_save(f.pre_save(blank, True), connection) for f in fields}
        unique = [f for f in fields if f.unique and f.has_default()]
        for email in sorted(plan.new_accounts):
            own = {f.name: f.get_db_prep_save(f.get_default(), connection) for f in unique}
            values = shared | own | plan.owners.new_account(email)
            logins[email] = values[users.USERNAME_FIELD]
            yield [values[f.name] for f in fields]

    def orders() -> Iterator[list[Any]]:
        for position, change in enumerate(counted(0)):
            order, owner, login = change.order, change.customer, None
            if isinstance(owner, NewAccount):
                login, owner = logins[owner.email], None
            elif owner is not None:
                owner = customer.get_db_prep_save(owner, connection)
            values = {name: getattr(order, name) for name in ORDER_FIELDS}
            values["placed_at"], values["eta"] = moment(order.placed_at), day(order.eta)
            yield [change.id, order.number, order_key(order.number), owner, *values.values(), login, position]

    def lines(name: str, part: int) -> Iterator[tuple[Any, ...]]:
        position = 0
        for change in counted(part):
            if change.id is None or name in change.fields:
                for line in getattr(change.order, name):
                    values = (*line[:-1], moment(line.shipped_at)) if name == "parcels" else line
                    yield (*values, change.order.number, position := position + 1)

    def stage(*arguments: Any) -> None:
        tables.enter_context(staged(*arguments))

    stage("new_accounts", users, [field.name for field in _account_fields(users)], {}, accounts())
    fields = ("id", "number", "key", "customer", *ORDER_FIELDS)
    stage("new_orders", Order, fields, {"login": "text", "place": "integer"}, orders())
    for part, (name, (model, names)) in enumerate(_LINES.items(), 1):
        stage(f"new_{name}", model, names, {"number": "text", "place": "integer"}, lines(name, part))
        stage(f"replaced_{name}", Order, ["id"], {}, ([c.id] for c in plan.updated if name in c.fields))
    stage("exported", Order, ["id"], {}, ([id] for id in plan.exported))
    stage("restated", Order, ["id"], {}, ([id] for id in plan.restated))


def _account_fields(users: Any) -> list[Any]:
    """Those that the database does not fill in itself."""
    return [field for field in users._meta.concrete_fields if not field.db_returning]


def _copy_accounts(plan: Plan) -> None:
    users = plan.owners.model
    columns = ", ".join(column(users, field.name) for field in _account_fields(users))
    run(f"INSERT INTO {table(users)} ({columns}) SELECT {columns} FROM new_accounts")
    run(
        "UPDATE new_orders SET customer_id = "
        f"(SELECT {column(users, users._meta.pk.name)} FROM {table(users)} u "
        f"WHERE u.{column(users, users.USERNAME_FIELD)} = new_orders.login) WHERE login IS NOT NULL"
    )


def _copy_orders(record: OrderImport) -> None:
    as_of = connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(record.finished_at)
    columns = [column(Order, name) for name in ("customer", *ORDER_FIELDS)]
    run(
        f"UPDATE {_ORDERS} SET {', '.join(f'{name} = n.{name}' for name in columns)}, "
        f"updated_at = CASE WHEN updated_at > %s THEN updated_at ELSE %s END "
        f"FROM new_orders n WHERE n.id = {_ORDERS}.id",
        [as_of, as_of],
    )
    vouch = f"UPDATE {_ORDERS} SET stated_at = %s"
    run(f"{vouch}, last_export_id = %s WHERE id IN (SELECT id FROM exported)", [as_of, record.pk])
    run(f"{vouch} WHERE id IN (SELECT id FROM restated)", [as_of])
    copied = ", ".join(["number", column(Order, "key"), *columns])
    run(
        f"INSERT INTO {_ORDERS} ({copied}, updated_at, stated_at, last_export_id) "
        f"SELECT {copied}, %s, %s, %s FROM new_orders WHERE id IS NULL ORDER BY place",
        [as_of, as_of, record.pk],
    )


def _copy_lines() -> None:
    for name, (model, fields) in _LINES.items():
        columns = [column(model, field) for field in fields]
        run(f"DELETE FROM {table(model)} WHERE order_id IN (SELECT id FROM replaced_{name})")
        run(
            f"INSERT INTO {table(model)} (order_id, {', '.join(columns)}) "
            f"SELECT o.id, {', '.join(f'n.{label}' for label in columns)} "
            f"FROM new_{name} n JOIN {_ORDERS} o ON o.number = n.number ORDER BY n.place"
        )
