"""Order cards, drawn from the database with the customer's rights and never from the model's words."""

from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from chat.access import Customer
from chat.orders import lookup


def render_cards(customer: Customer, numbers: list[str]) -> SafeString:
    orders = lookup.by_numbers(customer, numbers) if numbers else []
    return mark_safe(
        "".join(
            render_to_string(
                "chat/parts/card.html", {"order": order, "updated_at": lookup.data_updated_at(order)}
            )
            for order in orders
        )
    )
