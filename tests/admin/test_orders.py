"""Orders in the admin."""

import pytest
from allauth.account.models import EmailAddress
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from chat import access
from chat.models import Conversation, Order, OrderLookup, ToolCall
from chat.orders import lookup
from tests.admin.forms import submit
from tests.support.cast import make_order, make_user

LIST = "/admin/chat/order/"


@pytest.fixture
def staff(client, sam, dana, omar):
    client.force_login(sam)
    return client


def listed(client, **query):
    return sorted(order.number for order in client.get(LIST, query).context["cl"].result_list)


def page_of(number):
    return reverse("admin:chat_order_change", args=[Order.objects.get(number=number).pk])


def edit(client, path, **changes):
    response = submit(client, client.get(path), changes)
    return client.get(response.url) if response.status_code == 302 else response


def look_up(customer, number, title=""):
    conversation = Conversation.objects.create(customer=customer, title=title)
    for _ in range(2):
        call = ToolCall.objects.create(conversation=conversation, round=0, name="get_order", input={})
        OrderLookup.objects.create(order_number=number, conversation=conversation, tool_call=call)
    return reverse("admin:chat_conversation_change", args=[conversation.pk])


@pytest.mark.parametrize("few", [1, 100])
def test_one_box_searches_numbers_emails_products_and_tracking_numbers(staff, monkeypatch, few):
    monkeypatch.setattr("chat.admin.order_search.FEW", few)
    order = make_order(None, "A-10420", "Red Стол", "Red chair", email="kim@shop.test")
    order.shipments.create(tracking_number="JD 0146 0000")
    searches = {
        "#a 1042": ["A-1042"],
        "1042": ["A-1042", "A-10420"],
        "KIM@": ["A-10420"],
        "omar@example.com": ["B-2001"],
        "shoes trail": ["A-1042"],
        "red": ["A-10420"],
        "стол": ["A-10420"],
        "1z999 aa1": ["A-1042"],
        "jd01460000": ["A-10420"],
        "%": [],
    }
    assert {typed: listed(staff, q=typed) for typed in searches} == searches


def test_filters(staff):
    make_order(None, "C-1")
    assert listed(staff, status__exact="shipped") == listed(staff, carrier="UPS") == ["A-1042"]
    assert (listed(staff, owner="no"), listed(staff, owner="yes")) == (["C-1"], ["A-1042", "B-2001"])


def test_query_counts_do_not_grow_with_rows(staff, dana):
    def counts():
        for path in (LIST, f"{LIST}?q=shoes", f"{LIST}?carrier=UPS", page_of("A-1042")):
            staff.get(path)  # fills Django's caches
            with CaptureQueriesContext(connection) as queries:
                assert staff.get(path).status_code == 200
            yield len(queries)

    look_up(dana, "A-1042")
    few, first = list(counts()), Order.objects.get(number="A-1042")
    for n in range(4):
        make_order(make_user(f"c{n}"), f"C-{n}", "Shoes", "Socks").shipments.create(carrier="UPS")
        first.items.create(name="Laces")
        first.shipments.create(carrier="DHL")
        look_up(dana, "A-1042")
    assert list(counts()) == few


@pytest.mark.parametrize("may_read", [True, False])
def test_conversations_are_linked_only_for_staff_who_may_read_them(client, dana, omar, may_read):
    link, other = look_up(dana, "A-1042", "<b>My shoes</b>"), look_up(omar, "B-2001")
    user = make_user("kai", is_staff=True)
    names = ["view_order", "view_conversation"] if may_read else ["view_order"]
    user.user_permissions.set(Permission.objects.filter(codename__in=names))
    client.force_login(user)
    html = client.get(page_of("A-1042")).text
    assert html.count(link) == html.count("&lt;b&gt;My shoes") == may_read
    assert other not in html


def test_a_renumbered_order_is_found_by_its_new_number_and_keeps_its_conversations(staff, dana):
    link = look_up(dana, "A-1042")
    edit(staff, page_of("A-1042"), number="Z-77")
    assert lookup.matching_numbers(dana, "z 77") == ["Z-77"]
    assert link in staff.get(page_of("Z-77")).text


@pytest.mark.parametrize(("number", "error"), [("#b-2001", "B-2001 exists"), ("--", "letters or digits")])
def test_a_number_that_could_not_be_told_apart_is_refused(staff, number, error):
    assert error in edit(staff, page_of("A-1042"), number=number).text


def test_a_new_email_moves_the_order_and_says_so(staff, dana, omar):
    assert "now belongs to omar" in edit(staff, page_of("A-1042"), email="OMAR@example.com").text
    assert (access.orders(dana).count(), access.orders(omar).count()) == (0, 2)


def test_a_chosen_customer_outranks_the_email(staff, omar):
    edit(staff, page_of("A-1042"), email="kim@shop.test", customer="Omar@example.com")
    edit(staff, page_of("A-1042"), status="delivered")
    assert Order.objects.get(status="delivered").customer == omar


def test_a_customer_is_chosen_only_by_a_name_that_one_account_has(staff, dana, omar, django_user_model):
    django_user_model.objects.create(username="twin", email=omar.email)
    assert "No account has" in edit(staff, page_of("A-1042"), customer=omar.pk).text
    assert "2 accounts match" in edit(staff, page_of("A-1042"), customer=omar.email).text
    assert Order.objects.get(number="A-1042").customer == dana


def test_the_list_shows_the_shops_word_where_the_status_is_unknown(staff):
    Order.objects.update(status="", source_status="paid")
    assert ">paid<" in staff.get(LIST).text


def test_a_new_address_gets_an_account_only_when_the_order_is_saved(staff, django_user_model):
    edit(staff, f"{LIST}add/", email="kim@shop.test")
    assert not django_user_model.objects.filter(email="kim@shop.test").exists()
    edit(staff, f"{LIST}add/", number="C-1", email="kim@shop.test")
    owner = Order.objects.get(number="C-1").customer
    assert (owner.email, owner.has_usable_password()) == ("kim@shop.test", False)


def test_an_unverified_address_gets_no_order(staff):
    EmailAddress.objects.create(user=make_user("eve"), email="eve@example.com", primary=True)
    assert "belongs to nobody" in edit(staff, page_of("A-1042"), email="eve@example.com").text


def test_a_new_status_drops_the_shops_word_for_the_old_one(staff):
    Order.objects.update(source_status="in transit")
    edit(staff, page_of("A-1042"), status="delivered")
    assert Order.objects.get(status="delivered").source_status == ""
