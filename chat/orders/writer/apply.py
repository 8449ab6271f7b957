"""Writes a plan in one transaction.

SQLite has one writer, so every chat waits while that transaction runs. The rows therefore go to temporary
tables first, and under the lock the database only copies them across.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections, transaction
from django.db.models import F, Model
from django.utils import timezone

from chat.models import Order, OrderItem, Shipment, Turn, order_key
from chat.orders.importing.options import ImportRefused
from chat.orders.progress import REPORT_EVERY, Progress, silent
from chat.orders.writer import stored
from chat.orders.writer.plan import Change, NewAccount, Plan
from chat.orders.writer.staging import column, run, staged, table
from chat.orders.writer.statement import ORDER_FIELDS, Item, Parcel

_POSTGRES_LOCK = 0x4F524445  # any number, as long as every writer uses the same
_LINES = {"items": (OrderItem, Item._fields), "parcels": (Shipment, Parcel._fields)}
_ORDERS = Order._meta.db_table
_PROVENANCE = ("stated_at", "other_sources")
_WRITTEN = ("number", "key", "customer", *ORDER_FIELDS, *_PROVENANCE)


def lock() -> None:
    """Keeps other writers out until the transaction ends. On SQLite, the transaction itself does."""
    if connections[DEFAULT_DB_ALIAS].vendor == "postgresql":
        run("SELECT pg_advisory_xact_lock(%s)", [_POSTGRES_LOCK])


def apply_plan(plan: Plan, progress: Progress = silent, record: Model | None = None) -> None:
    """`record` is saved in the same transaction."""
    with ExitStack() as tables:
        _stage(plan, tables, progress)
        progress("Saving", 0)
        try:
            with transaction.atomic():
                locked_at = timezone.now()
                lock()
                if stored.version() != plan.version:
                    raise ImportRefused("Orders changed while the file was being checked. Import it again.")
                _copy_accounts(plan)
                _copy_orders(plan)
                _copy_lines()
                if record:
                    record.save()
                _extend_leases(locked_at)
        except IntegrityError as error:
            raise ImportRefused(f"The database refused an account or an order: {error}") from error
    progress("Saving", 1)


def _extend_leases(locked_at: datetime) -> None:
    """Running replies could not renew theirs meanwhile, so however slow the disk, they get the time back."""
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        Turn.objects.unfinished().update(lease_until=F("lease_until") + (timezone.now() - locked_at))


def _stage(plan: Plan, tables: ExitStack, progress: Progress) -> None:
    connection, changes = connections[DEFAULT_DB_ALIAS], plan.created + plan.updated
    moment, day = connection.ops.adapt_datetimefield_value, connection.ops.adapt_datefield_value
    users, customer = plan.owners.model, Order._meta.get_field("customer")
    logins: dict[str, str] = {}

    def counted(part: int, changes: list[Change]) -> Iterator[Change]:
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
        for position, change in enumerate(counted(0, changes)):
            order, owner, login = change.order, change.order.customer, None
            if isinstance(owner, NewAccount):
                login, owner = logins[owner.email], None
            elif owner is not None:
                owner = customer.get_db_prep_save(owner, connection)
            values = {name: getattr(order, name) for name in ORDER_FIELDS}
            values["placed_at"], values["eta"] = moment(order.placed_at), day(order.eta)
            row = [order.id, order.number, order_key(order.number), owner, *values.values()]
            yield [*row, moment(order.at), change.other_sources, login, position]

    def restated() -> Iterator[list[Any]]:
        for (stated_at, other_sources), ids in plan.restated.items():
            provenance = moment(stated_at), other_sources
            yield from ([id, *provenance] for id in ids)

    def lines(name: str, part: int) -> Iterator[tuple[Any, ...]]:
        position = 0
        for change in counted(part, changes + plan.recredited):
            for line in getattr(change.order, name):
                values = line._replace(shipped_at=moment(line.shipped_at)) if name == "parcels" else line
                yield (*values, change.order.number, position := position + 1)

    def stage(*arguments: Any) -> None:
        tables.enter_context(staged(*arguments))

    stage("new_accounts", users, [field.name for field in _account_fields(users)], {}, accounts())
    stage("new_orders", Order, ["id", *_WRITTEN], {"login": "text", "place": "integer"}, orders())
    stage("restated", Order, ["id", *_PROVENANCE], {}, restated())
    for part, (name, (model, names)) in enumerate(_LINES.items(), 1):
        stage(f"new_{name}", model, names, {"number": "text", "place": "integer"}, lines(name, part))
        dropped = ([id] for change in plan.updated for id in getattr(change, f"dropped_{name}"))
        stage(f"dropped_{name}", model, ["id"], {}, dropped)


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


def _update(model: Any, fields: Sequence[str], staging: str, also: str = "") -> str:
    copies = ", ".join(f"{name} = n.{name}" for name in (column(model, field) for field in fields))
    return f"UPDATE {table(model)} SET {copies}{also} FROM {staging} n WHERE n.id = {table(model)}.id"


def _copy_orders(plan: Plan) -> None:
    now = connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(timezone.now())
    # Writing a number, even the same one, rewrites three indexes.
    renumbers = any("number" in change.fields for change in plan.updated)
    run(_update(Order, _WRITTEN if renumbers else _WRITTEN[2:], "new_orders", ", updated_at = %s"), [now])
    run(_update(Order, _PROVENANCE, "restated"))
    columns = ", ".join(column(Order, field) for field in _WRITTEN)
    run(
        f"INSERT INTO {_ORDERS} ({columns}, updated_at) "
        f"SELECT {columns}, %s FROM new_orders WHERE id IS NULL ORDER BY place",
        [now],
    )


def _copy_lines() -> None:
    for name, (model, names) in _LINES.items():
        fields = [field for field in names if field != "id"]
        columns = [column(model, field) for field in fields]
        run(f"DELETE FROM {table(model)} WHERE id IN (SELECT id FROM dropped_{name})")
        run(_update(model, fields, f"new_{name}"))
        run(
            f"INSERT INTO {table(model)} (order_id, {', '.join(columns)}) "
            f"SELECT o.id, {', '.join(f'n.{label}' for label in columns)} "
            f"FROM new_{name} n JOIN {_ORDERS} o ON o.number = n.number WHERE n.id IS NULL ORDER BY n.place"
        )
