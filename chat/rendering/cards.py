"""Order cards, drawn from the order source with the customer's rights and never from the model's words."""

from dataclasses import dataclass

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import pgettext_lazy

from chat.access import Customer
from chat.models import OrderStatus
from chat.orders import lookup
from chat.orders.carriers import tracking_url
from chat.orders.gateway import OrdersUnavailable
from chat.orders.source import OrderData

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


def _timeline(order: OrderData) -> list[Step]:
    if (now := _STEP_OF.get(order.status)) is None:
        return []
    return [
        Step(order.status_label if index == now > 0 else str(label), index <= now, index == now)
        for index, label in enumerate(_STEPS)
    ]


def render_card(order: OrderData) -> SafeString:
    items = order.items
    context = {
        "order": order,
        "timeline": _timeline(order),
        "eta": None if order.status in _ENDED else order.eta,
        "items": items[:ITEMS_IN_VIEW],
        "further_items": items[ITEMS_IN_VIEW:],
        "shipments": [
            (shipment, tracking_url(shipment))
            for shipment in order.shipments
            if shipment.carrier or shipment.tracking_number
        ],
    }
    return render_to_string("chat/parts/card.html", context)


def cards_by_number(customer: Customer, numbers: list[str]) -> dict[str, SafeString]:
    """The same few queries for any number of orders. While they cannot be read, a notice stands for each."""
    try:
        orders = lookup.by_numbers(customer, list(dict.fromkeys(numbers)))
    except OrdersUnavailable:
        return dict.fromkeys(numbers, render_to_string("chat/parts/orders_unavailable.html"))
    return {order.number: render_card(order) for order in orders}


def render_cards(customer: Customer, numbers: list[str]) -> SafeString:
    return mark_safe("".join(dict.fromkeys(cards_by_number(customer, numbers).values())))
