"""The standing cast: Dana, the outsider Omar, and Sam from the staff."""

from datetime import UTC, date, datetime
from decimal import Decimal

from django.contrib.auth import get_user_model

from chat.models import Order

PASSWORD = "correct horse battery"


def make_user(name, **fields):
    return get_user_model().objects.create_user(name, f"{name}@example.com", PASSWORD, **fields)


def make_order(customer, number, *items, status="processing", **fields):
    order = Order.objects.create(customer=customer, number=number, status=status, currency="USD", **fields)
    for name in items:
        order.items.create(name=name, quantity=1, unit_price=Decimal("19.99"))
    return order


def make_dana():
    dana = make_user("dana")
    placed = datetime(2026, 12, 28, 10, tzinfo=UTC)
    order = make_order(
        dana, "A-1042", "Trail shoes", status="shipped", placed_at=placed, eta=date(2027, 1, 5)
    )
    order.shipments.create(carrier="UPS", tracking_number="1Z999AA10123456784")
    return dana


def make_omar():
    omar = make_user("omar")
    make_order(omar, "B-2001", "Espresso grinder")
    return omar
