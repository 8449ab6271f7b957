"""Compares statements with the database and lists what would change. Writes nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cache
from typing import Any

from django.utils import timezone

from chat.orders.importing.options import ImportRefused
from chat.orders.importing.owners import Owners
from chat.orders.progress import REPORT_EVERY, Progress, silent
from chat.orders.writer import stored as database
from chat.orders.writer.merge import Merge
from chat.orders.writer.provenance import Provenance
from chat.orders.writer.statement import (
    BY_EMAIL,
    ORDER_FIELDS,
    SHOP,
    STAFF,
    Item,
    Source,
    Statement,
    is_blank,
)
from chat.orders.writer.stored import StoredOrder

# Orders that only a person may store: the summary's note, and what picks their numbers out of statements.
BARS: dict[str, Callable[[list[Statement]], set[str]]] = {}
# Each picks the addresses that only a person may put on a stored order.
ADDRESS_BARS: list[Callable[[Iterable[str]], set[str]]] = []


@dataclass(frozen=True, slots=True)
class NewAccount:
    email: str


@dataclass(slots=True)
class Change:
    """`order` is the statement, rewritten as the order will be stored, less its unchanged lines."""

    order: Statement
    other_sources: str
    fields: tuple[str, ...] = ()  # what differs from the stored order
    dropped_items: tuple[int, ...] = ()
    dropped_parcels: tuple[int, ...] = ()


@dataclass
class Plan:
    source: Source
    owners: Owners
    version: dict[str, Any]
    created: list[Change] = field(default_factory=list)
    updated: list[Change] = field(default_factory=list)
    unchanged: int = 0
    new_accounts: set[str] = field(default_factory=set)
    # Unchanged orders: their ids by their new provenance, and those with a line that has other sources now.
    restated: dict[tuple[datetime, str], list[int]] = field(default_factory=lambda: defaultdict(list))
    recredited: list[Change] = field(default_factory=list)
    # The rest are order numbers, for the summary.
    ownerless: list[str] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    moved: list[str] = field(default_factory=list)
    lost_items: list[str] = field(default_factory=list)
    lost_tracking: list[str] = field(default_factory=list)
    unshipped: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    barred: dict[str, list[str]] = field(default_factory=dict)  # by note


def make_plan(source: Source, statements: list[Statement], progress: Progress = silent) -> Plan:
    """One statement to an order. The plan rewrites them in place, as copies would double the memory."""
    progress("Comparing", 0)
    version = database.version()
    barred = {} if source.by_hand else {note: sorted(pick(statements)) for note, pick in BARS.items()}
    numbers = {number for some in barred.values() for number in some}
    statements = [said for said in statements if said.number not in numbers]
    emails = {said.email for said in statements if said.customer is BY_EMAIL} - {""}
    erased = {email for pick in ADDRESS_BARS if emails for email in pick(emails)}
    plan = Plan(source, Owners(emails), version, barred=barred)
    for done, (said, stored) in enumerate(database.with_stored(statements)):
        if not done % REPORT_EVERY:
            progress("Comparing", done / len(statements))
        if stored:
            if said.email in erased and said.email != stored["email"].lower():
                said.email = ""
            _plan_update(plan, said, stored)
        elif source.creates_orders and (said.has_status or source.by_hand):
            _plan_creation(plan, said)
        elif source.skip_unknown:
            plan.unknown.append(said.number)
        else:
            lacks = "a status" if source.creates_orders else "an email column and a status"
            raise ImportRefused(
                f"order {said.number} is not stored yet, and a new order needs {lacks}. "
                "Complete the file, or add --skip-unknown to leave such orders out.",
                said.row,
            )
    return plan


def _plan_creation(plan: Plan, said: Statement) -> None:
    name, provenance = plan.source.name, Provenance(said.at, {})
    if name != SHOP:
        provenance.times[name] = said.at
        for given in ORDER_FIELDS:
            if not is_blank(getattr(said, given)):
                provenance.credit(given, name)
    said.parcels[:] = [parcel._replace(sources=name) for parcel in said.parcels]
    if said.customer is BY_EMAIL:
        said.customer = _find_owner(plan, said)
    plan.created.append(Change(said, provenance.other_sources()))


def _plan_update(plan: Plan, said: Statement, old: StoredOrder) -> None:
    merge = Merge(plan.source, said, old)
    new, fields = merge.values, merge.changed()
    if not (plan.source.by_hand or plan.source.reassign):
        _check_same_order(plan.source, said, old)
    if said.customer is BY_EMAIL:
        is_outdated = said.email not in ("", new["email"].lower())
        said.customer = old["customer_id"] if is_outdated else _next_owner(plan, said, old)
    if said.customer != old["customer_id"]:
        fields.append("customer")
    if said.id and said.number != old["number"]:
        fields.append("number")
    elif said.number != old["number"]:  # An equal string from the database would be one more copy.
        said.number = old["number"]
    if merge.outdated:
        plan.outdated.append(said.number)
    plan.unchanged += not fields
    stated_at, other_sources = merge.provenance.times[SHOP], merge.provenance.other_sources()
    if not fields:
        plan.restated[stated_at, other_sources].append(old["id"])
    if not fields and (new["items"], new["parcels"]) == (old["items"], old["parcels"]):
        said.items.clear()  # They will not be written, so this frees the memory.
        said.parcels.clear()
        return
    said.id, said.at = old["id"], stated_at
    for name in ORDER_FIELDS:
        if getattr(said, name) != new[name]:
            setattr(said, name, new[name])
    change = Change(said, other_sources, _shared(tuple(fields)))
    said.items, change.dropped_items = _difference(old["items"], new["items"])
    said.parcels, change.dropped_parcels = _difference(old["parcels"], new["parcels"])
    (plan.updated if fields else plan.recredited).append(change)
    _note_losses(plan, change, old, new)


@cache
def _shared(fields: tuple[str, ...]) -> tuple[str, ...]:
    return fields


def _difference(old: list[Any], new: list[Any]) -> tuple[list[Any], tuple[int, ...]]:
    """The lines to write, and the ids of those to delete."""
    if new is old:
        return [], ()
    stored, kept = set(old), {line.id for line in new}
    return [line for line in new if line not in stored], tuple(line.id for line in old if line.id not in kept)


def _note_losses(plan: Plan, change: Change, old: StoredOrder, new: StoredOrder) -> None:
    number = change.order.number
    if change.dropped_items:
        plan.lost_items.append(number)
    if {parcel.key for parcel in old["parcels"]} - {parcel.key for parcel in new["parcels"]} - {""}:
        plan.lost_tracking.append(number)
    if old["status"] in ("shipped", "delivered") and new["status"] in ("pending", "processing"):
        plan.unshipped.append(number)


def _check_same_order(source: Source, said: Statement, old: StoredOrder) -> None:
    """Two shops may use one number. With no email to compare, the date or else the items tell them apart."""
    if said.email and old["email"]:
        return
    difference = ""
    if said.placed_at and old["placed_at"]:
        by_staff = Provenance(old["stated_at"], old["other_sources"]).giver("placed_at") == STAFF
        if (day := _day(said.placed_at)) != (stored_day := _day(old["placed_at"])) and not by_staff:
            difference = f"was placed on {day}, but the stored {old['number']} on {stored_day}"
    elif source.name == SHOP and (said.email or old["customer_id"]):
        products, stored_products = _products(said.items), _products(old["items"])
        if products and stored_products and products.isdisjoint(stored_products):
            difference = f"has no item in common with the stored {old['number']}"
    if difference:
        raise ImportRefused(
            f"order {said.number} {difference}, and no email shows that they are the same order. If it is "
            "another shop's, give it a number of its own. If they are the same, add --reassign.",
            said.row,
        )


def _products(items: list[Item]) -> set[str]:
    return {text.casefold() for item in items for text in (item.name, item.sku) if text}


def _day(moment: datetime) -> date:
    return timezone.localdate(moment, timezone.get_default_timezone())


def _next_owner(plan: Plan, said: Statement, old: StoredOrder) -> Any:
    owner, old_email = old["customer_id"], old["email"].lower()
    if owner is not None and (said.email in ("", old_email) or owner in plan.owners.accounts(said.email)):
        return owner
    if said.email not in ("", old_email) and (owner is not None or old_email):
        if not plan.source.reassign:
            raise ImportRefused(
                f"order {said.number} belongs to {old_email or 'another customer'}, but the file gives it "
                f"to {said.email}. Correct the file, or add --reassign to move it.",
                said.row,
            )
        plan.moved.append(said.number)
    return _find_owner(plan, said)


def _find_owner(plan: Plan, said: Statement) -> Any:
    accounts = plan.owners.accounts(said.email)
    if len(accounts) > 1:
        raise ImportRefused(
            f"{len(accounts)} accounts have the address {said.email}. Leave it on only one of them.", said.row
        )
    if accounts:
        return accounts[0]
    if not said.email:
        plan.ownerless.append(said.number)
    elif said.email in plan.owners.unverified:
        plan.unverified.append(said.number)
    else:
        plan.new_accounts.add(said.email)
        return NewAccount(said.email)
    return None
