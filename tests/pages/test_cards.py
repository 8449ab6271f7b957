from datetime import date
from decimal import Decimal

import pytest
from django.utils import translation
from django.utils.html import strip_tags

from chat.models import Order
from chat.orders.carriers import tracking_url
from chat.orders.source import ShipmentData
from chat.rendering.cards import render_cards
from chat.rendering.local import money
from tests.support.cast import make_order


def test_unknown_fields_are_left_out(dana):
    Order.objects.create(customer=dana, number="N-1").items.create(name="Mug")
    assert strip_tags(render_cards(dana, ["N-1"])).split()[:4] == ["Order", "N-1", "Mug", "Updated"]


def test_a_cancelled_order_has_no_timeline_and_no_estimate(dana):
    make_order(dana, "N-1", status="cancelled", eta=date(2027, 1, 5), total=Decimal(0))
    card = render_cards(dana, ["N-1"])
    assert ("timeline" in card, "Estimated" in card, "$0.00" in card) == (False, False, True)


@pytest.mark.parametrize(
    ("language", "currency", "written"),
    [
        ("en", "USD", "$1,234.00"),
        ("en", "JPY", "¥1,234"),
        ("en", "KWD", "KWD1,234.000"),
        ("en", "", "1,234.00"),
        ("ru", "EUR", "1\xa0234,00\xa0€"),
        ("pt", "BRL", "R$\xa01.234,00"),
        ("zh-hans", "CNY", "¥1,234.00"),
    ],
)
def test_money_is_written_in_its_currency_for_the_language(language, currency, written):
    with translation.override(language):
        assert money(Decimal("1234.000"), currency) == written


@pytest.mark.parametrize(
    ("carrier", "number", "url"),
    [
        ("UPS® Ground", "1Z 9&x=/", "https://www.ups.com/track?tracknum=1Z9%26x%3D%2F"),
        ("Royal Mail 48", "AB1", "https://www.royalmail.com/track-your-item#/tracking-results/AB1"),
        ("Upstate Couriers", "1", ""),
        ("UPS", "", ""),
        ("", "1", ""),
    ],
)
def test_only_a_known_carrier_gets_a_link(carrier, number, url):
    assert tracking_url(ShipmentData(carrier=carrier, tracking_number=number)) == url
