"""A source replaces what it said before, and leaves what only another source knows."""

from datetime import date, timedelta

import pytest
from django.utils import timezone

from chat.models import Order, OrderItem, Shipment

EXPORT = "order_id,email,status,eta,carrier,tracking_number\n1,kim@shop.test,shipped,{},{},{}\n"
CARRIER = "order_id,eta,carrier,tracking_number\n1,{},{},{}\n"
ITEMS = "order_id,email,status,item,sku,quantity,fulfilment\n"


def shipments():
    return list(Shipment.objects.values_list("carrier", "tracking_number"))


@pytest.fixture
def order(load):
    load("order_id,email,status\n1,kim@shop.test,processing\n")


@pytest.mark.parametrize("file", [EXPORT, CARRIER], ids=["export", "carrier"])
def test_a_corrected_tracking_number_replaces_the_wrong_one_in_its_row(order, load, file):
    load(file.format("", "UPS", "WRONG"))
    shipment = Shipment.objects.get()
    assert "Lost tracking numbers" in load(file.format("", "UPS", "RIGHT"))
    assert Shipment.objects.values_list("pk", "tracking_number").get() == (shipment.pk, "RIGHT")


@pytest.mark.parametrize("file", [EXPORT, CARRIER], ids=["export", "carrier"])
def test_a_blank_withdraws_an_estimate_and_a_shipment(order, load, file):
    load(file.format("2026-03-14", "UPS", "1Z1"))
    load(file.format("", "", ""))
    assert Order.objects.get().eta is None
    assert shipments() == []


@pytest.mark.parametrize(("first", "second"), [(EXPORT, CARRIER), (CARRIER, EXPORT)])
@pytest.mark.parametrize("carrier", ["", "UPS"])
def test_a_blank_leaves_what_another_source_gave(order, load, first, second, carrier):
    load(first.format("2026-03-14", "UPS", "1Z1"))
    load(second.format("", carrier, ""))
    assert Order.objects.get().eta == date(2026, 3, 14)
    assert shipments() == [("UPS", "1Z1")]


def test_a_shipment_stays_until_every_source_has_withdrawn_it(load):
    load(EXPORT.format("", "UPS", "1Z1"))
    load(CARRIER.format("", "UPS", "1Z1"))
    load(EXPORT.format("", "", ""))
    assert shipments() == [("UPS", "1Z1")]
    load(CARRIER.format("", "", ""))
    assert shipments() == []


def test_one_carriers_file_leaves_anothers_parcel(order, load):
    load(CARRIER.format("", "UPS", "1Z1"))
    load(CARRIER.format("", "DHL", "D1"))
    assert shipments() == [("UPS", "1Z1"), ("DHL", "D1")]


def test_the_shop_may_change_the_carrier_too(load):
    load(EXPORT.format("", "UPS", "1Z1"))
    load(EXPORT.format("", "DHL", "D1"))
    assert shipments() == [("DHL", "D1")]


def test_shopifys_date_and_a_carriers_number_are_one_shipment(load):
    export = "Name,Email,Fulfillment Status,Fulfilled at\n1,,fulfilled,2026-03-14\n"
    load(export)
    load(CARRIER.format("", "UPS", "1Z1"))
    assert "1 unchanged" in load(export)
    assert Shipment.objects.get(tracking_number="1Z1").shipped_at.day == 14


def test_a_carriers_older_file_adds_what_the_newer_export_does_not_know(order, load):
    load(CARRIER.format("2026-03-14", "UPS", "1Z1"), saved=timezone.now() - timedelta(hours=1))
    assert Order.objects.get().eta == date(2026, 3, 14)
    assert shipments() == [("UPS", "1Z1")]


def test_a_carriers_older_file_does_not_undo_its_newer_one(order, load):
    load(CARRIER.format("", "UPS", "RIGHT"))
    assert "Left alone" in load(CARRIER.format("", "UPS", "WRONG"), saved=timezone.now() - timedelta(hours=1))
    assert shipments() == [("UPS", "RIGHT")]


def test_items_keep_their_ids_through_changes_renames_and_reordering(load):
    load(ITEMS + "1,,new,Mug,M,1,late\n1,,,Shirt,S-RED,1,\n1,,,Pen,P,1,\n")
    before = dict(OrderItem.objects.values_list("sku", "pk"))
    load(ITEMS + "1,,new,Shirt,S-BLUE,1,\n1,,,Ballpoint,P,1,\n1,,,Mug,M,2,\n")
    mug, pen, shirt = OrderItem.objects.all()
    assert (mug.pk, mug.quantity, mug.fulfilment) == (before["M"], 2, "")
    assert (pen.pk, pen.name) == (before["P"], "Ballpoint")
    assert shirt.pk not in before.values()


def test_a_packing_lists_detail_outlives_the_exports_blank(load):
    load(ITEMS + "1,,new,Mug,M,1,\n")
    load("order_id,item,fulfilment\n1,Mug,packed\n")
    for _ in range(2):
        load(ITEMS + "1,,new,Mug,M,1,\n")
    assert OrderItem.objects.get().fulfilment == "packed"
