"""Order cards, drawn from the database with the customer's rights and never from the model's words."""

from dataclasses import dataclass
from datetime import datetime

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import pgettext_lazy

from chat.access import Customer
from chat.models import Order, OrderStatus
from chat.orders import lookup
from chat.orders.carriers import tracking_url

ITEMS_IN_VIEW = 5

_STEPS = (
    pgettext_lazy("order status", "Ordered"),
    OrderStatus.PROCESSING.label,
    OrderStatus.SHIPPED.label,
    OrderStatus.DELIVERED.label,
)
# An order in any other status is not on its way, so it has no timeline.
_STEP_OF: dict[str, int] = {
    OrderStatus.PENDING: 0,
    OrderStatus.ON_HOLD: 0,
    OrderStatus.PROCESSING: 1,
    OrderStatus.PARTIALLY_SHIPPED: 2,
    OrderStatus.SHIPPED: 2,
    OrderStatus.DELIVERED: 3,
}
_ENDED = {OrderStatus.DELIVERED, OrderStatus.CANCELLED, OrderStatus.REFUNDED, OrderStatus.FAILED}


@dataclass(frozen=True)
class Step:
    label: str
    reached: bool
    current: bool


def _timeline(order: Order) -> list[Step]:
    if (now := _STEP_OF.get(order.status)) is None:
        return []
    return [
        Step(order.get_status_display() if index == now > 0 else str(label), index <= now, index == now)
        for index, label in enumerate(_STEPS)
    ]


def _render_card(order: Order, updated_at: datetime) -> SafeString:
    items = list(order.items.all())
    context = {
        "order": order,
        "timeline": _timeline(order),
        "eta": None if order.status in _ENDED else order.eta,
        "items": items[:ITEMS_IN_VIEW],
        "further_items": items[ITEMS_IN_VIEW:],
        "shipments": [
            (shipment, tracking_url(shipment))
            for shipment in order.shipments.all()
            if shipment.carrier or shipment.tracking_number
        ],
        "updated_at": updated_at,
    }
    return render_to_string("chat/parts/card.html", context)


def cards_by_number(customer: Customer, numbers: list[str]) -> dict[str, SafeString]:
    """The same few queries for any number of orders."""
    orders = lookup.by_numbers(customer, list(dict.fromkeys(numbers))) if numbers else []
    if not orders:
        return {}
    # No card's data is older than that of the order that changed first.
    earliest = lookup.data_updated_at(min(orders, key=lambda order: order.updated_at))
    return {
        order.number: _render_card(order, max(order.updated_at, earliest or order.updated_at))
        for order in orders
    }


def render_cards(customer: Customer, numbers: list[str]) -> SafeString:
    return mark_safe("".join(cards_by_number(customer, numbers).values()))
