"""Shopify's and WooCommerce's exports."""

import csv
import json
from datetime import UTC, datetime
from decimal import Decimal
from io import StringIO

import pytest

from chat.models import Order, OrderItem, Shipment

SHOPIFY = (
    "Name,Email,Financial Status,Fulfillment Status,Fulfilled at,Currency,Total,Created at,Cancelled at,"
    "Refunded Amount,Lineitem quantity,Lineitem name,Lineitem price,Lineitem fulfillment status,Notes\n"
    "#1001,kim@shop.test,partially_refunded,partial,,USD,30.25,2025-05-11 09:55:16 -0400,,5.50,1,Mug,8.25,"
    "fulfilled,Rude on the phone\n"
    "#1001,kim@shop.test,,,,,,2025-05-11 09:55:16 -0400,,,2,Lamp,11.00,pending,\n"
)
WOO = (
    "\ufefforder_id,order_number,order_date,status,order_total,order_currency,customer_email,billing_email,"
    "order_notes,line_item_1,line_item_2\n"
    '71,1071,25/03/2026 09:30,wc-completed,37.25,EUR,,kim@shop.test,"Rude\non the phone",'
    "name:Socks | wool &amp; silk|sku:S-1|quantity:2|total:29.00,name:Mug|quantity:1|total:8.25\n"
)


def items():
    return list(OrderItem.objects.values_list("name", "quantity", "unit_price", "fulfilment"))


def test_a_partial_shipment_is_not_shipped_and_a_partial_refund_not_refunded(load):
    load(SHOPIFY)
    order = Order.objects.get(number="#1001", customer__email="kim@shop.test")
    assert (order.status, order.source_status) == ("partially_shipped", "partially_refunded, partial")
    assert (order.total, order.refunded) == (Decimal("30.25"), Decimal("5.5"))
    assert order.placed_at == datetime(2025, 5, 11, 13, 55, 16, tzinfo=UTC)
    assert items() == [("Mug", 1, Decimal("8.25"), "fulfilled"), ("Lamp", 2, 11, "pending")]


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ("paid,fulfilled,", "shipped"),
        ("paid,unfulfilled,", "processing"),
        ("pending,unfulfilled,", "pending"),
        ("refunded,fulfilled,", "refunded"),
        ("paid,restocked,", "cancelled"),
        ("paid,unfulfilled,2025-05-12 10:00:00 -0400", "cancelled"),
    ],
)
def test_shopifys_three_columns_give_one_status(load, cells, status):
    load(f"Name,Email,Financial Status,Fulfillment Status,Cancelled at\n#1,,{cells}\n")
    assert Order.objects.get().status == status


def test_paid_alone_does_not_say_whether_an_order_has_left(load):
    load("Name,Email,Financial Status\n#1,,paid\n")
    assert Order.objects.values_list("status", "source_status").get() == ("", "paid")


def test_woocommerce_items_are_unpacked_and_priced_by_the_unit(load):
    load(WOO)
    order = Order.objects.get(number="1071", customer__email="kim@shop.test")
    assert (order.status, order.placed_at) == ("shipped", datetime(2026, 3, 25, 9, 30, tzinfo=UTC))
    assert items() == [("Socks | wool & silk", 2, Decimal("14.5"), ""), ("Mug", 1, Decimal("8.25"), "")]


def test_a_totals_row_that_adds_up_the_order_numbers_is_no_order(load):
    assert "1 created" in load(WOO + "Total,1071,,,37.25,,,,,,\n")


@pytest.mark.parametrize("export", [SHOPIFY, WOO], ids=["shopify", "woocommerce"])
def test_internal_notes_are_not_imported(load, export):
    assert "notes'" in load(export).lower().partition("ignored columns")[2]
    assert "Rude" not in str([*Order.objects.values(), *OrderItem.objects.values()])


def test_an_export_that_knows_no_delivery_leaves_a_delivered_order_delivered(load):
    load(WOO)
    load("order_id,status\n1071,delivered\n")
    assert "Left alone" not in load(WOO.replace("37.25", "40"))
    assert Order.objects.values_list("status", "total").get() == ("delivered", 40)


CUT = "Name,Email,Financial Status\n#1,kim@shop.test,{}\n"
FULL = "Name,Email,Financial Status,Fulfillment Status,Cancelled at\n#1,kim@shop.test,{}\n"


@pytest.mark.parametrize("earlier", ["pending", "expired", "voided", "refunded"])
def test_a_payment_in_a_newer_cut_ends_the_status_that_the_payment_gave(load, earlier):
    load(CUT.format(earlier))
    assert "1 updated" in load(CUT.format("paid"))
    assert Order.objects.values_list("status", "source_status").get() == ("", "paid")


@pytest.mark.parametrize(
    ("cells", "cut", "status"),
    [
        ("paid,fulfilled,", CUT.format("paid"), "shipped"),
        ("pending,fulfilled,", CUT.format("pending"), "shipped"),
        ("paid,unfulfilled,", CUT.format("paid"), "processing"),
        ("paid,unfulfilled,2025-05-12", CUT.format("paid"), "cancelled"),
        ("paid,fulfilled,", CUT.format("refunded"), "refunded"),
        ("refunded,fulfilled,", "Name,Email,Fulfillment Status\n#1,,fulfilled\n", "refunded"),
        ("pending,unfulfilled,", "Name,Email,Fulfillment Status\n#1,,unfulfilled\n", "pending"),
        ("pending,unfulfilled,", "Name,Email,Fulfillment Status\n#1,,fulfilled\n", "shipped"),
    ],
)
def test_a_cut_leaves_a_status_that_only_its_missing_columns_could_change(load, cells, cut, status):
    load(FULL.format(cells))
    load(cut)
    assert Order.objects.get().status == status


def woo(**cells):
    text = StringIO()
    row = {"order_number": 7, "billing_email": "kim@shop.test", "status": "completed", "line_item_1": ""}
    csv.writer(text).writerows(zip(*(row | cells).items(), strict=True))
    return text.getvalue()


def test_woocommerce_refunds_add_up_and_their_reasons_are_not_read(load):
    first = "amount:5.50|reason:Chipped; amount:99 was asked|date:2026-03-26 10:00:00"
    load(woo(refund_items=f"{first};amount:2|reason:|date:2026-03-27 10:00:00"))
    assert Order.objects.values_list("status", "refunded").get() == ("shipped", Decimal("7.5"))
    load(woo(refund_items=""))
    assert Order.objects.get().refunded is None


TRACKING = "meta:_wc_shipment_tracking_items"
UPS = {"tracking_provider": "ups", "tracking_number": "1Z1", "date_shipped": "1774483200"}
OWN = {"tracking_provider": "", "custom_tracking_provider": "Bike post", "tracking_number": 42}


@pytest.mark.parametrize("entries", [[UPS, OWN], {"1": UPS, "2": OWN}], ids=["list", "object"])
def test_woocommerce_tracking_becomes_shipments(load, settings, entries):
    settings.TIME_ZONE = "America/New_York"
    load(woo(**{TRACKING: json.dumps(entries)}))
    assert list(Shipment.objects.values_list("carrier", "tracking_number", "shipped_at")) == [
        ("ups", "1Z1", datetime(2026, 3, 26, 4, tzinfo=UTC)),
        ("Bike post", "42", None),
    ]


@pytest.mark.parametrize(
    ("column", "cell"),
    [(TRACKING, "1Z1"), (TRACKING, "[1]"), (TRACKING, "7"), ("refund_items", "amount:|reason:")],
)
def test_a_packed_cell_that_cannot_be_read_is_refused(refusal, column, cell):
    assert f"Row 2: {column}" in refusal(woo(**{column: cell}))


def test_woocommerces_row_per_item_gives_items_and_counts_a_refund_once(load):
    order = "7,kim@shop.test,completed,amount:5|reason:|date:2026-03-26"
    load(
        "order_number,billing_email,status,refund_items,item_name,item_sku,item_quantity,item_total\n"
        f"{order},Wool &amp; silk,S-1,2,29.00\n{order},Mug,,1,8.25\n"
    )
    assert items() == [("Wool & silk", 2, Decimal("14.5"), ""), ("Mug", 1, Decimal("8.25"), "")]
    assert Order.objects.get().refunded == 5


def test_woocommerces_analytics_report_is_refused_with_the_reason(refusal):
    assert "no email addresses" in refusal("Date,Order #,Status,Customer\n2026-03-14,1,completed,Kim\n")
