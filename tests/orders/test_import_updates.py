from decimal import Decimal

import pytest

from chat.models import Order, OrderImport, OrderItem, Shipment
from chat.orders.importing import ImportOptions, ImportRefused
from chat.orders.importing.files import apply_import, plan_import
from chat.orders.writer.plan import BARS
from chat.orders.writer.statement import ORDER_FIELDS, PARCEL_FIELDS

HEADER = "order_id,email,status,placed_at,carrier,tracking_number,total,item,quantity,unit_price\n"
DESK = "#A-1,kim@shop.test,shipped,2026-03-14 09:30,UPS,1Z1,130,Desk,1,100.10\n"
LAMP = "a-1,,,,,,,Lamp,2,14.95\n"
FILE = HEADER + DESK + LAMP


def shipments():
    return list(Shipment.objects.values_list("carrier", "tracking_number"))


def items():
    return list(OrderItem.objects.values_list("name", "quantity", "unit_price"))


def test_rows_become_one_order_with_items_and_a_shipment(load):
    load(FILE)
    order = Order.objects.get()
    assert (order.number, order.key, order.total, order.eta, order.currency) == ("#A-1", "A1", 130, None, "")
    assert items() == [("Desk", 1, Decimal("100.10")), ("Lamp", 2, Decimal("14.95"))]
    assert shipments() == [("UPS", "1Z1")]


def test_numbers_that_share_a_key_stay_apart(load):
    load("order_id,email,status\n1-23,,pending\n")
    load("order_id,email,status\n12-3,,shipped\n")
    assert dict(Order.objects.values_list("number", "status")) == {"1-23": "pending", "12-3": "shipped"}


def test_a_dry_run_counts_but_writes_nothing(load, django_user_model):
    assert "1 created" in load(FILE, "--dry-run")
    assert not any(model.objects.exists() for model in (Order, OrderImport, django_user_model))


@pytest.mark.parametrize(
    "again",
    [
        FILE,
        HEADER + LAMP + DESK,
        HEADER + "A-1,,,,,,,Desk,,\nA-1,,,,,,,,,\n",
        "order_id,status\nA-1,shipped\n",
        "order_id,item\nA-1,Lamp\n",
        "order_id,tracking_number\nA-1,1Z1\n",
        "order_id,carrier\nA-1,UPS\n",
    ],
)
def test_a_repeat_a_blank_or_a_missing_column_changes_nothing(load, again):
    def stored():
        orders = Order.objects.values("id", "number", "customer", "updated_at", *ORDER_FIELDS)
        parcels = Shipment.objects.values("id", *PARCEL_FIELDS)
        return [list(rows) for rows in (orders, OrderItem.objects.values(), parcels)]

    load(FILE)
    before = stored()
    load(again)
    assert stored() == before
    assert list(OrderImport.objects.order_by("id").values_list("created", "unchanged")) == [(1, 0), (0, 1)]


def test_an_edited_order_is_updated(load):
    load(FILE)
    before = Order.objects.get().updated_at
    assert "Lost items" in load(HEADER + "A-1,,delivered,,,,,Desk,3,\n")
    assert items() == [("Desk", 3, None)]
    assert Order.objects.get(status="delivered").updated_at > before


def test_a_carriers_file_adds_shipments_to_known_orders(load, refusal):
    load(FILE)
    carrier = 'order_id,carrier,tracking_number\nA-1,DHL,"D1, D2"\nB-9,DHL,D3\n'
    assert "--skip-unknown" in refusal(carrier)
    load(carrier, "--skip-unknown")
    assert shipments() == [("UPS", "1Z1"), ("DHL", "D1"), ("DHL", "D2")]
    load(FILE, "--replace-shipments")
    assert shipments() == [("UPS", "1Z1")]


def test_a_tracking_number_completes_the_shipment_that_lacked_one(load):
    load("order_id,email,status,carrier\n1,,processing,UPS\n")
    load("order_id,tracking_number\n1,1Z1\n")
    assert shipments() == [("UPS", "1Z1")]


def test_a_plan_is_not_applied_over_an_edit_made_since(load, tmp_path):
    load(FILE)
    (tmp_path / "next.csv").write_text("order_id,status\nA-1,delivered\n")
    plan = plan_import(tmp_path / "next.csv", ImportOptions())
    Order.objects.get().save()
    with pytest.raises(ImportRefused, match="changed while"):
        apply_import(plan, "next.csv")


def test_a_failure_at_the_last_write_undoes_the_others(load, monkeypatch, django_user_model):
    monkeypatch.setattr(OrderImport, "save", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load(FILE)
    assert not any(model.objects.exists() for model in (Order, OrderItem, django_user_model))


def test_a_barred_order_is_counted_and_gets_no_account(load, monkeypatch, django_user_model):
    monkeypatch.setitem(
        BARS, "Barred", lambda orders: {o.number for o in orders if o.email == "kim@shop.test"}
    )
    assert "Barred: 1 ('#A-1')" in load(FILE + "B-1,lee@shop.test,pending,,,,,Pen,1,2\n")
    assert Order.objects.get().customer == django_user_model.objects.get(email="lee@shop.test")
    assert django_user_model.objects.count() == 1
