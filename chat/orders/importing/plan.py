"""Compares a parsed file with the database and lists what would change. Writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from chat.orders.importing import stored as database
from chat.orders.importing.age import Age, direction, judge, lacks_only_delivery
from chat.orders.importing.merge import merge_items, merge_parcels, said
from chat.orders.importing.options import ImportOptions, ImportRefused
from chat.orders.importing.owners import Owners
from chat.orders.importing.parsed import ORDER_FIELDS, ParsedFile, ParsedOrder
from chat.orders.importing.progress import REPORT_EVERY, Progress
from chat.orders.importing.stored import StoredOrder

# Orders that no file may store: the summary's note, and what picks their numbers out of a file's orders.
BARS: dict[str, Callable[[list[ParsedOrder]], set[str]]] = {}


@dataclass(frozen=True, slots=True)
class NewAccount:
    email: str


@dataclass(slots=True)
class Change:
    order: ParsedOrder  # as it will be stored, less any lines that stay as they are
    customer: Any  # a primary key, a NewAccount or None
    id: int | None = None
    fields: tuple[str, ...] = ()  # what differs from the stored order


@dataclass
class Plan:
    owners: Owners
    version: dict[str, Any]
    file: ParsedFile
    age: Age
    created: list[Change] = field(default_factory=list)
    updated: list[Change] = field(default_factory=list)
    unchanged: int = 0
    new_accounts: set[str] = field(default_factory=set)
    # Ids of stored orders that the file vouches for: as the shop's export, or as a lesser file.
    exported: list[int] = field(default_factory=list)
    restated: list[int] = field(default_factory=list)
    # The rest are order numbers, for the summary.
    ownerless: list[str] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    lost_items: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    barred: dict[str, list[str]] = field(default_factory=dict)  # by note


def make_plan(file: ParsedFile, written: datetime, options: ImportOptions, progress: Progress) -> Plan:
    if not file.orders:
        raise ImportRefused("The file has a header but no orders.")
    progress("Comparing", 0)
    version = database.version()
    barred = _drop_barred(file)
    owners = Owners({order.email for order in file.orders} - {""})
    age = Age(written) if options.allow_rollback else judge(file, written)
    plan = Plan(owners, version, file, age, barred=barred)
    for done, (order, stored) in enumerate(database.with_stored(file.orders)):
        if not done % REPORT_EVERY:
            progress("Comparing", done / len(file.orders))
        if stored:
            _plan_update(plan, order, stored, options)
        elif file.has_emails and (order.status or order.source_status):
            if len(order.parcels) > 1:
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


def _drop_barred(file: ParsedFile) -> dict[str, list[str]]:
    """Comes first, so that such an order neither gets an account nor makes the file look new."""
    barred = {}
    for note, pick in BARS.items():
        numbers = pick(file.orders)
        file.orders = [order for order in file.orders if order.number not in numbers]
        barred[note] = sorted(numbers)
    return barred


def _plan_update(plan: Plan, order: ParsedOrder, stored: StoredOrder, options: ImportOptions) -> None:
    old, has_status = stored.values, bool(order.status or order.source_status)
    older = not options.allow_rollback and (plan.age.predates(old) or direction(order, old, plan.file) < 0)
    if lacks_only_delivery(order, old, plan.file) or (old["status"] and not order.status):
        order.status = order.source_status = ""
    other_email = order.email not in ("", old["email"].lower())
    customer = old["customer_id"] if older and other_email else _next_owner(plan, order, old, options)
    if not other_email and order.email != old["email"]:
        order.email = old["email"]
    for name in ORDER_FIELDS:
        setattr(order, name, said(getattr(order, name), old[name]))
    # An equal string from the database would be one more copy for each order.
    if order.number != old["number"]:
        order.number = old["number"]
    order.items = merge_items(stored.items, order.items, complete=order.lists_all_items)
    order.parcels = merge_parcels(stored.parcels, order.parcels, replace=options.replace_shipments)

    if older and _keep_stored(order, stored, adds_shipments=not has_status):
        plan.outdated.append(order.number)
    fields = [name for name in ORDER_FIELDS if getattr(order, name) != old[name]]
    lines = {"items": order.items != stored.items, "parcels": order.parcels != stored.parcels}
    fields += [name for name, changed in lines.items() if changed]
    if not older:
        if has_status and plan.file.has_emails:
            plan.exported.append(old["id"])
        elif has_status or set(fields) - {"parcels"}:
            plan.restated.append(old["id"])
    if customer != old["customer_id"]:
        fields.append("customer")
    if fields:
        plan.updated.append(Change(order, customer, old["id"], _shared(tuple(fields))))
    else:
        plan.unchanged += 1
    if len(order.items) < len(stored.items):
        plan.lost_items.append(order.number)
    for name, changed in lines.items():
        if not changed:
            getattr(order, name).clear()  # They will not be written, so this frees the memory.


@cache
def _shared(fields: tuple[str, ...]) -> tuple[str, ...]:
    return fields


def _keep_stored(order: ParsedOrder, stored: StoredOrder, *, adds_shipments: bool) -> bool:
    """Takes back what an older file would change, and says whether there was anything.

    A carrier's file may still add shipments: the shop's newer export need not know of them.
    """
    kept = {name: stored.values[name] for name in ORDER_FIELDS} | {"items": stored.items}
    kept["parcels"] = (
        merge_parcels(order.parcels, stored.parcels, replace=False) if adds_shipments else stored.parcels
    )
    differed = any(getattr(order, name) != value for name, value in kept.items())
    for name, value in kept.items():
        setattr(order, name, value)
    return differed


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
