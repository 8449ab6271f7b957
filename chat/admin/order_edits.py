"""Puts what staff changed on an order's page as a statement for the writer."""

from typing import Any

from django.utils import timezone

from chat.models import OrderItem, Shipment
from chat.orders.writer.statement import ORDER_FIELDS, Item, Parcel, Statement

_LINES: dict[Any, tuple[str, Any]] = {OrderItem: ("items", Item), Shipment: ("parcels", Parcel)}


def statement(form: Any, formsets: list[Any]) -> Statement:
    """Leaves out what they did not touch, so that it stays the word of the source that gave it."""
    order, changed = form.instance, set(form.changed_data)
    if changed & {"status", "source_status"}:
        changed |= {"status", "source_status"}
    said = {name: getattr(order, name) for name in ORDER_FIELDS if name in changed}
    for formset in formsets:
        if formset.has_changed():
            name, line = _LINES[formset.model]
            said[name] = [line(*(getattr(row, field) for field in line._fields)) for row in _rows(formset)]
    return Statement(
        order.number, timezone.now(), covers=frozenset(said), customer=order.customer_id, id=order.pk, **said
    )


def _rows(formset: Any) -> list[Any]:
    """All the order's lines as they are to be, those on other pages included."""
    rows = {row.pk: row for row in formset.model.objects.filter(order_id=formset.instance.pk)}
    rows |= {row.pk: row for row, _ in formset.changed_objects}
    deleted = {row.pk for row in formset.deleted_objects}
    return [row for pk, row in rows.items() if pk not in deleted] + list(formset.new_objects)
