"""A form that was opened before somebody else's change."""

from datetime import date

import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.urls import path

from chat.admin.stale import RefusesStaleSaves
from chat.models import Order, OrderItem
from tests.admin.forms import inputs, submit

pytestmark = pytest.mark.urls(__name__)


class Items(admin.TabularInline):
    model = OrderItem
    extra = 0
    verbose_name = "item"


site = admin.AdminSite()
site.register(Order, RefusesStaleSaves, inlines=[Items])
urlpatterns = [path("admin/", site.urls)]

NEW_ITEM = {"items-TOTAL_FORMS": 2, "items-1-name": "Laces", "items-1-quantity": 3}


@pytest.fixture
def order(dana):
    return Order.objects.get()


@pytest.fixture
def page(client, sam, order):
    client.force_login(sam)
    return client.get(f"/admin/chat/order/{order.pk}/change/")


def changes(response):
    return [(change.what, change.now, change.typed) for change in response.context["changes"]]


def items():
    return list(OrderItem.objects.values_list("name", "quantity"))


def test_a_current_form_is_saved(client, page):
    assert submit(client, page, NEW_ITEM, eta="2027-02-01").status_code == 302
    assert Order.objects.get().eta == date(2027, 2, 1)
    assert items() == [("Trail shoes", 1), ("Laces", 3)]


def test_a_stale_form_saves_nothing_and_names_what_changed(client, page):
    Order.objects.update(status="cancelled")
    refused = submit(client, page, eta="2027-02-01")
    assert refused.status_code == 409
    assert changes(refused) == [("Status", "Cancelled", "")]
    assert "correct the error" not in refused.text
    assert Order.objects.values_list("status", "eta").get() == ("cancelled", date(2027, 1, 5))


def test_saving_again_keeps_both_changes(client, page):
    Order.objects.update(status="cancelled")
    refused = submit(client, page, NEW_ITEM, eta="2027-02-01", placed_at_1="11:30")
    submit(client, refused)
    saved = Order.objects.get()
    assert (saved.status, saved.eta, saved.placed_at.minute) == ("cancelled", date(2027, 2, 1), 30)
    assert items() == [("Trail shoes", 1), ("Laces", 3)]


def test_where_both_changed_a_field_the_stored_value_stays_and_the_typed_one_is_shown(client, page):
    Order.objects.update(source_status="<b>theirs")
    refused = submit(client, page, source_status="<b>mine")
    assert "&lt;b&gt;mine" in refused.text
    submit(client, refused)
    assert Order.objects.get().source_status == "<b>theirs"


def test_the_same_change_made_twice_is_no_conflict(client, page):
    Order.objects.update(status="cancelled")
    assert submit(client, page, status="cancelled").status_code == 302


def test_a_column_that_the_form_does_not_show_is_no_conflict(client, page):
    Order.objects.update(updated_at="2030-01-01T00:00Z")
    assert submit(client, page, eta="2027-02-01").status_code == 302


def test_a_form_that_came_back_with_an_error_is_still_checked(client, page):
    invalid = submit(client, page, eta="soon")
    Order.objects.update(status="cancelled")
    assert changes(submit(client, invalid, eta="2027-02-01")) == [("Status", "Cancelled", "")]


def test_a_form_without_fingerprints_overwrites_nothing(client, page):
    assert changes(submit(client, page, _seen=None, status="pending")) == [("Status", "Shipped", "Pending")]


def test_rows_that_were_added_and_deleted_are_named(client, page, order):
    order.items.create(name="Socks", quantity=2)
    order.items.filter(name="Trail shoes").delete()
    refused = submit(client, page, {"items-0-quantity": 5})
    assert changes(refused) == [
        ("Item “Socks”", "Added", ""),
        ("Item “Trail shoes”", "Deleted", "Quantity: 5"),
    ]
    assert "correct the error" not in refused.text
    assert submit(client, refused).status_code == 302
    assert items() == [("Socks", 2)]


def test_an_edit_follows_its_row_when_another_row_goes(client, page, order):
    order.items.create(name="Socks", quantity=2)
    page = client.get(page.wsgi_request.path)
    order.items.filter(name="Trail shoes").delete()
    submit(client, submit(client, page, {"items-1-quantity": 7}))
    assert items() == [("Socks", 7)]


def test_a_row_that_left_the_page_is_not_called_deleted(client, page, monkeypatch):
    monkeypatch.setattr(Items, "get_queryset", lambda *_: OrderItem.objects.none())
    refused = submit(client, page, {"items-0-quantity": 5})
    assert changes(refused) == [("Item “Trail shoes”", "On another page", "Quantity: 5")]


def test_a_row_that_changed_is_not_deleted(client, page):
    OrderItem.objects.update(quantity=4)
    submit(client, submit(client, page, {"items-0-DELETE": "on"}))
    assert items() == [("Trail shoes", 4)]


def test_a_tick_to_delete_an_unchanged_row_is_kept(client, page):
    Order.objects.update(status="cancelled")
    submit(client, submit(client, page, {"items-0-DELETE": "on"}))
    assert items() == []


def test_what_was_typed_for_a_deleted_row_is_shown(client, page):
    Order.objects.all().delete()
    assert submit(client, page, source_status="in the van").context["typed"] == "Source status: in the van"


def test_a_double_click_saves_once_and_raises_no_alarm(client, page):
    answers = [submit(client, page, NEW_ITEM, total="5").status_code for _ in range(2)]
    assert answers == [302, 302]
    assert items() == [("Trail shoes", 1), ("Laces", 3)]
    assert LogEntry.objects.get().get_change_message() == "Changed Total. Added order item “Laces”."


def test_a_repeat_after_somebody_elses_change_is_stale(client, page):
    submit(client, page, status="delivered")
    Order.objects.update(status="refunded")
    refused = submit(client, page, status="delivered")
    assert changes(refused) == [("Status", "Refunded", "Delivered")]
    assert inputs(refused)["status"] == "refunded"
