"""What a plan would change, as JSON for staff to look over before they confirm."""

import hashlib
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone
from django.utils.text import Truncator, capfirst

from chat.models import Order, OrderStatus
from chat.orders.importing.files import FileImport
from chat.orders.importing.numbers import spelled
from chat.orders.importing.summary import remarks
from chat.orders.writer import stored as database
from chat.orders.writer.plan import Change, Plan
from chat.orders.writer.statement import ORDER_FIELDS, Item, Parcel, Statement
from chat.orders.writer.stored import StoredOrder

SHOWN = 25  # orders of each kind
_DIGESTED = ("id", "number", "customer", *ORDER_FIELDS, "items", "parcels")
_LABELS = {name: capfirst(getattr(Order, name).field.verbose_name) for name in ORDER_FIELDS}


def preview(job: FileImport) -> dict[str, Any]:
    plan = job.plan
    # What staff would least expect comes first.
    notable = {*plan.moved, *plan.unshipped, *plan.lost_items, *plan.lost_tracking}
    updates = sorted(plan.updated, key=lambda change: change.order.number not in notable)[:SHOWN]
    stored = database.with_stored([change.order for change in updates])
    return {
        "format": job.file.format,
        "as_of": _text(job.as_of),
        "counts": [
            ["New orders", f"{len(plan.created):,}"],
            ["Updated", f"{len(plan.updated):,}"],
            ["Unchanged", f"{plan.unchanged:,}"],
            ["New customers", f"{len(plan.new_accounts):,}"],
        ],
        "remarks": remarks(job),
        "updates": [
            {"id": change.order.id, "number": change.order.number, "differences": _differences(change, old)}
            for change, (_, old) in zip(updates, stored, strict=True)
            if old
        ],
        "additions": [_addition(change.order) for change in plan.created[:SHOWN]],
        "more_updates": max(0, len(plan.updated) - SHOWN),
        "more_additions": max(0, len(plan.created) - SHOWN),
        "digest": _digest(plan),
    }


def _digest(plan: Plan) -> str:
    """Of every change, shown or not."""
    digest = hashlib.sha256()
    for change in plan.created + plan.updated:
        # Not the times, which move on whenever a source repeats itself.
        said = [getattr(change.order, name) for name in _DIGESTED]
        digest.update(repr((said, change.fields, change.dropped_items, change.dropped_parcels)).encode())
    return digest.hexdigest()


def _differences(change: Change, old: StoredOrder) -> list[list[str]]:
    """A label, the stored value and the new one."""
    found = []
    for name in change.fields:
        if name == "customer":
            before = (old["email"] or "Another customer") if old["customer_id"] else ""
            found.append(["Owner", before, "" if change.order.customer is None else change.order.email])
        elif name in ORDER_FIELDS:
            found.append([_LABELS[name], _text(old[name], name), _text(getattr(change.order, name), name)])
        else:
            added = getattr(change.order, name)
            replaced = {*getattr(change, f"dropped_{name}"), *(line.id for line in added)}
            gone = [line for line in old[name] if line.id in replaced]
            found.append(["Items" if name == "items" else "Shipments", _text(gone), _text(added)])
    return found


def _addition(order: Statement) -> list[str]:
    status = _text(order.status, "status") or order.source_status
    total = "" if order.total is None else _joined(order.total, order.currency)
    return [order.number, order.email, status, _text(order.placed_at), total, _text(order.items)]


def _joined(*values: Any) -> str:
    return " ".join(filter(None, map(_text, values)))


def _text(value: Any, field: str = "") -> str:
    match value:
        case None | "":
            return ""
        case str() if field == "status":
            return str(OrderStatus(value).label)
        case datetime():
            # With the month's name, a day and month that were swapped show.
            return f"{timezone.localtime(value):%d %b %Y, %H:%M}"
        case Decimal():
            return spelled(value)
        case Item(name, sku, quantity, price, fulfilment):
            count = None if quantity is None else f"{quantity} ×"
            details = ", ".join(filter(None, (sku, _text(price), fulfilment)))
            return _joined(count, name, details and f"({details})")
        case Parcel(carrier, tracking_number, shipped_at):
            return _joined(carrier, tracking_number, shipped_at)
        case list():
            return Truncator("\n".join(map(_text, value[:20]))).chars(600)
    return f"{value:%d %b %Y}" if field == "eta" else str(value)
