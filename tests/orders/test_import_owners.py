import pytest
from allauth.account.models import EmailAddress

from chat.models import Order
from chat.privacy import tombstones


def file(email, number=1):
    return f"order_id,email,status\n{number},{email},shipped\n"


def owner(number=1):
    return Order.objects.get(number=number).customer


@pytest.fixture
def kim(django_user_model):
    return django_user_model.objects.create_user("kim", "Kim@Shop.test", "secret")


def test_an_address_matches_its_account_in_any_case(load, kim):
    load(file("KIM@shop.test"))
    assert owner() == kim


def test_a_new_address_gets_an_account_without_a_password(load):
    load(file("lee@shop.test"))
    assert owner().email == "lee@shop.test"
    assert not owner().has_usable_password()


def test_a_username_that_looks_like_the_address_owns_nothing(load, django_user_model):
    outsider = django_user_model.objects.create_user("lee@shop.test", "eve@shop.test")
    load(file("lee@shop.test"))
    assert owner() not in (outsider, None)


def test_a_blank_address_matches_nobody_until_a_file_gives_one(load, django_user_model):
    django_user_model.objects.create_user("no-address")
    assert "email is blank: 1" in load(file(""))
    assert owner() is None
    load(file("lee@shop.test"))
    assert owner().email == "lee@shop.test"


def test_an_order_moves_to_another_customer_only_on_request(load, refusal, kim):
    load(file("kim@shop.test"))
    assert "--reassign" in refusal(file("lee@shop.test"))
    assert "Moved to another customer: 1" in load(file("lee@shop.test"), "--reassign")
    assert owner().email == "lee@shop.test"


@pytest.mark.parametrize(("stored", "stated"), [("kim@shop.test", ""), ("", "lee@shop.test"), ("", "")])
def test_another_shops_order_with_the_same_number_is_refused(load, refusal, stored, stated):
    header = "order_id,email,status,placed_at,item\n"
    load(header + f"#1003,{stored},shipped,2026-03-01 09:30,Mug\n")
    stranger = header + f"1003,{stated},pending,2026-03-02,Pills\n"
    assert "Row 2: order 1003 was placed on 2026-03-02, but the stored #1003" in refusal(stranger)
    assert "1 updated" in load(stranger, "--reassign")


def test_with_neither_an_email_nor_a_date_an_item_must_be_the_same(load, refusal):
    header = "order_id,email,status,item\n"
    load(header + "#1003,kim@shop.test,pending,Mug\n")
    assert "has no item in common with the stored #1003" in refusal(header + "1003,,shipped,Pills\n")
    assert "1 updated" in load(header + "1003,,shipped,mug\n1003,,,Tea\n")


@pytest.mark.parametrize("row", ["kim@shop.test,shipped,2026-03-02", ",shipped,2026-03-01"])
def test_the_same_email_or_the_same_day_shows_that_it_is_the_same_order(load, row):
    load("order_id,email,status,placed_at\n#1003,kim@shop.test,shipped,2026-03-01 09:30\n")
    assert "1 updated" in load(f"order_id,email,status,placed_at\n1003,{row}\n")


def test_an_erased_address_is_not_put_back_on_another_accounts_order(load, kim):
    load(file("lee@shop.test"))
    Order.objects.update(customer=kim, email="")
    tombstones.add([], ["lee@shop.test"])
    load(file("lee@shop.test"), "--reassign")
    assert Order.objects.values_list("customer", "email").get() == (kim.pk, "")


def test_an_owner_set_by_staff_survives_a_repeat(load, kim):
    load(file("lee@shop.test"))
    Order.objects.update(customer=kim)
    load(file("lee@shop.test"))
    assert owner() == kim


@pytest.mark.parametrize("verified", [True, False])
def test_a_second_address_owns_orders_only_if_verified(load, kim, verified):
    EmailAddress.objects.create(user=kim, email="lee@shop.test", verified=verified)
    load(file("lee@shop.test"))
    assert (owner() == kim) is verified


def test_an_address_claimed_at_sign_up_owns_orders_once_verified(load, kim):
    EmailAddress.objects.create(user=kim, email="kim@shop.test", primary=True)
    assert "verifies its address: 1" in load(file("kim@shop.test"))
    assert owner() is None
    EmailAddress.objects.update(verified=True)
    load(file("kim@shop.test"))
    assert owner() == kim


def test_an_imported_account_stays_trusted_when_allauth_records_its_address(load):
    load(file("lee@shop.test"))
    EmailAddress.objects.create(user=owner(), email="lee@shop.test", primary=True)
    load(file("lee@shop.test", 2))
    assert owner(2) == owner(1)


def test_an_address_on_two_accounts_is_refused(refusal, kim, django_user_model):
    django_user_model.objects.create_user("other", "kim@shop.test")
    assert "Row 2: 2 accounts" in refusal(file("kim@shop.test"))
