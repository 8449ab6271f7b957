from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from chat.models import Order, OrderStatus
from chat.orders.sample import SeedRefused, seed

pytestmark = pytest.mark.django_db


def test_dana_has_a_parcel_on_its_way_and_an_order_in_every_status():
    seed()
    order = Order.objects.get(number="A-1042", customer__username="dana", status="shipped")
    assert order.shipments.get().carrier == "UPS"
    assert order.eta > timezone.localdate()
    assert {order.status for order in order.customer.chat_orders.all()} == set(OrderStatus.values)
    assert Order.objects.get(number="B-2001").customer.username == "omar"


def test_the_printed_passwords_work_and_only_admin_is_staff(django_user_model):
    out = StringIO()
    call_command("seed_demo", stdout=out)
    logins = {line.split()[0]: line.split()[-1] for line in out.getvalue().splitlines()[1:]}
    assert len(set(logins.values())) == 3
    for name, password in logins.items():
        user = django_user_model.objects.get(username=name)
        assert user.check_password(password)
        assert user.is_staff == user.is_superuser == (name == "admin")


def test_a_repeat_changes_nothing(django_user_model):
    seed()
    before = list(Order.objects.values()), list(django_user_model.objects.values())
    assert seed() == {}
    assert (list(Order.objects.values()), list(django_user_model.objects.values())) == before


@pytest.mark.parametrize("number", ["9001", "A-1042"])
def test_a_shop_with_real_orders_is_refused(number, django_user_model):
    Order.objects.create(number=number, email="kim@shop.test")
    with pytest.raises(CommandError, match="other orders"):
        call_command("seed_demo")
    assert not django_user_model.objects.exists()


@pytest.mark.parametrize(
    ("username", "email"),
    [("Omar", "o@shop.test"), ("admin", "admin@example.com"), ("d", "dana@example.com")],
)
def test_somebody_elses_account_is_left_alone(username, email, django_user_model):
    django_user_model.objects.create_user(username, email)
    with pytest.raises(SeedRefused, match="already"):
        seed()
    assert django_user_model.objects.count() == 1
