"""The order form: beside other writers, with bad values, and with very many lines."""

from datetime import date, timedelta

import pytest
from django.utils import timezone

from chat.admin.order_lines import MOST_ROWS
from chat.models import Order, OrderItem, Shipment
from chat.orders.tables import in_full, updated_at
from tests.admin.forms import submit
from tests.orders.conftest import load  # noqa: F401

HEADER = "order_id,email,status,eta,total,refunded,item,quantity,tracking_number\n"
ROW = "C-1,kim@shop.test,processing,,20,,Mug,1,1Z1\n"
LAST_WEEK = timezone.now().replace(microsecond=0) - timedelta(days=7)


@pytest.fixture
def shop(load):  # noqa: F811
    load(HEADER + ROW + "C-2,,pending,,,,,,\n", saved=LAST_WEEK)
    return load


@pytest.fixture
def page(client, sam, shop):
    client.force_login(sam)
    return lambda query="": client.get(f"/admin/chat/order/{order().pk}/change/{query}")


def order():
    return Order.objects.get(number="C-1")


def everything():
    return [list(model.objects.values()) for model in (Order, OrderItem, Shipment)]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("processing", "cancelled", "Status"),
        ("20,", "20,5", "Refunded"),
        ("kim@", "lee@", "Customer"),
        ("Mug", "Lamp", "Item “Mug”"),
        ("Mug,1", "Mug,2", "Item “Mug”: Quantity"),
    ],
)
def test_an_older_page_does_not_undo_an_import(client, page, shop, old, new, told):
    opened = page()
    shop(HEADER + ROW.replace(old, new), "--reassign")
    imported = everything()
    refused = submit(client, opened, eta="2027-02-01")
    assert told in [change.what for change in refused.context["changes"]]
    assert "correct the error" not in refused.text
    assert everything() == imported
    assert submit(client, refused).status_code == 302
    assert order().eta == date(2027, 2, 1)


def test_an_older_page_does_not_undo_a_colleagues_save(client, page):
    opened = page()
    submit(client, page(), status="cancelled")
    assert "this page was out of date" in submit(client, opened, eta="2027-02-01").text
    assert order().status == "cancelled"


def test_an_import_that_changes_nothing_leaves_a_page_current(client, page, shop):
    opened = page()
    shop(HEADER + ROW)
    assert submit(client, opened, eta="2027-02-01").status_code == 302


def test_an_edit_makes_only_its_own_order_fresh(client, page):
    submit(client, page(), status="shipped")
    edited, other = in_full(Order.objects.order_by("number"))
    assert edited.as_of > LAST_WEEK
    assert other.as_of == updated_at() == LAST_WEEK


def test_an_edit_of_another_field_does_not_make_a_stale_status_fresh(client, page):
    assert submit(client, page(), currency="EUR").status_code == 302
    assert in_full(Order.objects.filter(currency="EUR"))[0].as_of == LAST_WEEK


def test_an_edit_yields_only_to_a_later_file(client, page, shop):
    submit(client, page(), status="on_hold")
    assert "Left alone" in shop(HEADER + ROW, saved=LAST_WEEK + timedelta(days=1))
    assert order().status == "on_hold"
    shop(HEADER + ROW)
    assert order().status == "processing"


def test_a_later_file_leaves_what_only_staff_know(client, page, shop):
    added = {"items-1-name": "Gift", "shipments-1-tracking_number": "D1"}
    submit(client, page(), added | {"items-TOTAL_FORMS": 2, "shipments-TOTAL_FORMS": 2}, eta="2027-02-01")
    assert "1 unchanged" in shop(HEADER + ROW)
    assert order().eta == date(2027, 2, 1)
    assert [item.name for item in order().items.all()] == ["Mug", "Gift"]
    assert [one.tracking_number for one in order().shipments.all()] == ["1Z1", "D1"]


def test_staff_clear_a_value_and_delete_a_line_that_the_shop_gave(client, page):
    item = OrderItem.objects.get()
    submit(
        client, page(), {"shipments-0-DELETE": "on", "items-0-name": "Cup", "items-0-quantity": ""}, total=""
    )
    assert order().total is None
    assert not Shipment.objects.exists()
    assert OrderItem.objects.values_list("pk", "name", "quantity").get() == (item.pk, "Cup", None)


def test_staff_enter_an_order_with_its_lines(client, page):
    lines = {
        "items-TOTAL_FORMS": 1,
        "items-0-name": "Pen",
        "shipments-TOTAL_FORMS": 1,
        "shipments-0-carrier": "UPS",
    }
    saved = submit(client, client.get("/admin/chat/order/add/"), lines, number="N-1", _continue="1")
    made = Order.objects.get(number="N-1", items__name="Pen", shipments__carrier="UPS")
    assert saved.url == f"/admin/chat/order/{made.pk}/change/"


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"total": "-1"}, "greater than or equal to 0"),
        ({"refunded": "-1"}, "greater than or equal to 0"),
        ({"items-0-unit_price": "-1"}, "greater than or equal to 0"),
        ({"items-0-quantity": "0"}, "greater than or equal to 1"),
        ({"refunded": "20.01"}, "more than the total, 20.00"),
    ],
)
def test_an_impossible_amount_is_refused(client, page, changes, error):
    before = everything()
    assert error in submit(client, page(), changes).text
    assert everything() == before


def test_odd_amounts_from_the_shop_do_not_block_another_edit(client, page, shop):
    shop(HEADER + "C-1,,processing,,20,25,Mug,0,\n")
    assert submit(client, page(), eta="2027-02-01").status_code == 302


def test_an_order_of_any_length_is_edited_within_djangos_limit_on_fields(client, page, shop):
    shop(HEADER + "".join(f"C-1,kim@shop.test,processing,,,,Item {n},1,T{n}\n" for n in range(140)))
    second = page("?items-page=2&_changelist_filters=status%3Dprocessing")
    assert "Items 51 to 100 of 140" in second.text
    assert 'action="?_changelist_filters=status%3Dprocessing&amp;items-page=2"' in second.text
    full = {f"{lines}-TOTAL_FORMS": MOST_ROWS for lines in ("items", "shipments")}
    for inline in second.context["inline_admin_formsets"]:
        prefix, names = inline.formset.prefix, set(inline.formset.empty_form.fields) - {"shipped_at"}
        names |= {"shipped_at_0", "shipped_at_1"} if prefix == "shipments" else set()
        full |= {f"{prefix}-{n}-{name}": "" for n in range(50, MOST_ROWS) for name in names}
    assert submit(client, second, full | {"items-0-quantity": 7}).status_code == 302
    assert OrderItem.objects.get(quantity=7).name == "Item 50"
    assert order().items.count() == order().shipments.count() == 140
