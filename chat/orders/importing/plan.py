"""Compares a parsed file with the database and lists what would change. Writes nothing."""

from dataclasses import dataclass, field
from typing import Any

from chat.orders.importing import stored as database
from chat.orders.importing.merge import merge_items, merge_parcels, said
from chat.orders.importing.options import ImportOptions, ImportRefused
from chat.orders.importing.owners import Owners
from chat.orders.importing.parsed import ORDER_FIELDS, ParsedFile, ParsedOrder
from chat.orders.importing.stored import StoredOrder

_PROGRESS = ("pending", "processing", "partially_shipped", "shipped", "delivered", "cancelled", "refunded")


@dataclass(frozen=True, slots=True)
class NewAccount:
    email: str


@dataclass(slots=True)
class Change:
    order: ParsedOrder  # as it will be stored
    customer: Any  # a primary key, a NewAccount or None
    id: int | None = None
    fields: tuple[str, ...] = ()  # what differs from the stored order


@dataclass
class Plan:
    owners: Owners
    version: dict[str, Any]
    ignored_columns: list[str]
    created: list[Change] = field(default_factory=list)
    updated: list[Change] = field(default_factory=list)
    unchanged: int = 0
    new_accounts: set[str] = field(default_factory=set)
    # The rest are order numbers, for the summary.
    ownerless: list[str] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    lost_items: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


def make_plan(file: ParsedFile, options: ImportOptions) -> Plan:
    if not file.orders:
        raise ImportRefused("The file has a header but no orders.")
    version = database.version()
    plan = Plan(Owners({order.email for order in file.orders} - {""}), version, file.ignored_columns)
    for order, stored in database.with_stored(file.orders):
        if stored:
            _plan_update(plan, order, stored, options)
        elif file.has_emails and order.status:
            order.parcels = merge_parcels([], order.parcels, replace=False)
            plan.created.append(Change(order, _find_owner(plan, order)))
        elif options.skip_unknown:
            plan.unknown.append(order.number)
        else:
            lacks = "a status" if file.has_emails else "an email column and a status"
            raise ImportRefused(
                f"order {order.number} is not stored yet, and a new order needs {lacks}. "
                "Complete the file, or add --skip-unknown to leave such orders out.",
                order.row,
            )
    return plan


def _plan_update(plan: Plan, order: ParsedOrder, stored: StoredOrder, options: ImportOptions) -> None:
    old = stored.values
    if _outdated(order, old, options):
        plan.outdated.append(order.number)
        plan.unchanged += 1
        return
    customer = _next_owner(plan, order, old, options)
    if order.email == old["email"].lower():
        order.email = old["email"]
    for name in ORDER_FIELDS:
        setattr(order, name, said(getattr(order, name), old[name]))
    order.number = old["number"]
    order.items = merge_items(stored.items, order.items, complete=order.lists_all_items)
    order.parcels = merge_parcels(stored.parcels, order.parcels, replace=options.replace_shipments)

    differs = {name: getattr(order, name) != old[name] for name in ORDER_FIELDS}
    differs["customer"] = customer != old["customer_id"]
    differs["items"] = order.items != stored.items
    differs["parcels"] = order.parcels != stored.parcels
    if fields := tuple(name for name, changed in differs.items() if changed):
        plan.updated.append(Change(order, customer, old["id"], fields))
    else:
        plan.unchanged += 1
    if len(order.items) < len(stored.items):
        plan.lost_items.append(order.number)


def _outdated(order: ParsedOrder, old: dict[str, Any], options: ImportOptions) -> bool:
    """Files carry no time of export, but a status that goes backwards gives an old one away."""
    if options.allow_rollback or not order.status or old["status"] not in _PROGRESS:
        return False
    # A hold or a failure can come at any time before shipping.
    status = order.status if order.status in _PROGRESS else "processing"
    return _PROGRESS.index(status) < _PROGRESS.index(old["status"])


def _next_owner(plan: Plan, order: ParsedOrder, old: dict[str, Any], options: ImportOptions) -> Any:
    owner, old_email = old["customer_id"], old["email"].lower()
    if owner is not None and (order.email in ("", old_email) or owner in plan.owners.accounts(order.email)):
        return owner
    if order.email not in ("", old_email) and (owner is not None or old_email):
        if not options.reassign:
            raise ImportRefused(
                f"order {order.number} belongs to {old_email or 'another customer'}, but the file gives it "
                f"to {order.email}. Correct the file, or add --reassign to move it.",
                order.row,
            )
        plan.moved.append(order.number)
    return _find_owner(plan, order)


def _find_owner(plan: Plan, order: ParsedOrder) -> Any:
    accounts = plan.owners.accounts(order.email)
    if len(accounts) > 1:
        raise ImportRefused(
            f"{len(accounts)} accounts have the address {order.email}. Leave it on only one of them.",
            order.row,
        )
    if accounts:
        return accounts[0]
    if not order.email:
        plan.ownerless.append(order.number)
    elif order.email in plan.owners.unverified:
        plan.unverified.append(order.number)
    else:
        plan.new_accounts.add(order.email)
        return NewAccount(order.email)
    return None
