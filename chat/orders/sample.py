"""A small made-up shop for the demo: two customers, an administrator and orders in every status."""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction
from django.utils import timezone

from chat.models import Order, OrderStatus
from chat.orders import writer
from chat.orders.writer.statement import SHOP, Item, Parcel

ACCOUNTS = ("dana", "omar", "admin")


class SeedRefused(Exception):
    """The database holds real data that the samples must not mix with."""


@dataclass(frozen=True)
class Sample:
    number: str
    owner: str
    status: OrderStatus
    days_ago: int
    items: list[tuple[str, int, str]]  # name, quantity, unit price
    eta_in_days: int | None = None
    shipment: tuple[str, str] | None = None  # carrier, tracking number
    currency: str = "USD"


# fmt: off
SAMPLES = [
    Sample("A-1042", "dana", OrderStatus.SHIPPED, 3,
           [("Trail running shoes", 1, "129.00"), ("Merino socks", 2, "14.50")],
           2, ("UPS", "1Z999AA10123456784")),
    Sample("A-1057", "dana", OrderStatus.PENDING, 0, [("Insulated water bottle", 1, "32.00")]),
    Sample("A-1051", "dana", OrderStatus.PROCESSING, 1, [("Rain jacket", 1, "189.00")], 6),
    Sample("A-1038", "dana", OrderStatus.PARTIALLY_SHIPPED, 6,
           [("Camping stove", 1, "74.95"), ("Two-person tent", 1, "349.00")],
           4, ("FedEx", "771234567890")),
    Sample("A-1033", "dana", OrderStatus.ON_HOLD, 9, [("Down sleeping bag", 1, "259.00")]),
    Sample("A-1019", "dana", OrderStatus.DELIVERED, 24,
           [("Headlamp", 1, "45.00"), ("AAA batteries", 3, "5.25")],
           None, ("USPS", "9400100000000000000019")),
    Sample("A-1011", "dana", OrderStatus.CANCELLED, 41, [("Trekking poles", 1, "89.00")]),
    Sample("A-1006", "dana", OrderStatus.REFUNDED, 58, [("Fleece pullover", 1, "79.00")]),
    Sample("A-1002", "dana", OrderStatus.FAILED, 73, [("Daypack", 1, "95.00")]),
    Sample("B-2001", "omar", OrderStatus.PROCESSING, 2, [("Espresso grinder", 1, "219.00")], 5),
    Sample("B-1987", "omar", OrderStatus.SHIPPED, 5,
           [("Cast iron skillet", 1, "54.90"), ("Linen apron", 2, "27.50")],
           1, ("DHL", "00340434161094000001"), "EUR"),
    Sample("B-1940", "omar", OrderStatus.DELIVERED, 33, [("Chef's knife", 1, "118.00")],
           None, ("UPS", "1Z999AA10123451940")),
]
# fmt: on


@transaction.atomic
def seed() -> dict[str, str]:
    """Add whatever samples are missing. Returns the passwords of the accounts created this time."""
    stored = _stored_samples()
    users: Any = get_user_model()._default_manager
    accounts, passwords = {}, {}
    for name in ACCOUNTS:
        account = users.filter(username__iexact=name).first()
        if account is None:
            if users.filter(email__iexact=_email(name)).exists():
                raise SeedRefused(f"Another account already has the address {_email(name)}.")
            passwords[name] = secrets.token_urlsafe(12)
            create = users.create_superuser if name == "admin" else users.create_user
            account = create(name, _email(name), passwords[name], first_name=name.title())
        elif not stored or account.email != _email(name):
            raise SeedRefused(f"The username {name} already belongs to an account that is not a sample.")
        accounts[name] = account
    missing = [_statement(one, accounts[one.owner]) for one in SAMPLES if one.number not in stored]
    writer.write(writer.Source(SHOP, by_hand=True), *missing)
    return passwords


def _email(name: str) -> str:
    return f"{name}@example.com"


def _stored_samples() -> set[str]:
    samples = {(sample.number, _email(sample.owner)) for sample in SAMPLES}
    stored = set(Order.objects.values_list("number", "email")[: len(samples) + 1])
    if others := stored - samples:
        raise SeedRefused(
            f"This database holds other orders, such as {min(others)[0]}. Samples go only into an empty shop."
        )
    return {number for number, _ in stored}


def _statement(sample: Sample, customer: Any) -> writer.Statement:
    placed_at = timezone.now() - timedelta(days=sample.days_ago)
    total = sum((quantity * Decimal(price) for _, quantity, price in sample.items), Decimal())
    order = writer.Statement(
        number=sample.number,
        at=timezone.now(),
        customer=customer.pk,
        email=_email(sample.owner),
        status=sample.status,
        placed_at=placed_at,
        eta=timezone.localdate() + timedelta(days=sample.eta_in_days) if sample.eta_in_days else None,
        currency=sample.currency,
        total=total,
        refunded=total if sample.status == OrderStatus.REFUNDED else None,
    )
    partial = sample.status == OrderStatus.PARTIALLY_SHIPPED
    for position, (name, quantity, price) in enumerate(sample.items):
        fulfilment = ("unfulfilled" if position else "fulfilled") if partial else ""
        order.items.append(Item(name, "", quantity, Decimal(price), fulfilment))
    if sample.shipment:
        order.parcels.append(Parcel(*sample.shipment, placed_at + timedelta(days=1)))
    return order
