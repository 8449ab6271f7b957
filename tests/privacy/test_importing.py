from datetime import timedelta

import pytest
from django.contrib.auth import get_user_model
from django.utils import timezone

from chat.models import Order
from chat.privacy import tombstones
from tests.support.cast import make_order


@pytest.fixture
def load(transactional_db, dana, command, tmp_path):
    """Imports rows, after Dana has been erased. Gives the summary and the stored numbers."""
    command("erase_customer", "dana", "--yes")

    def run(*rows):
        path = tmp_path / "orders.csv"
        path.write_text("\n".join(["order_id,email,status,placed_at", *rows]))
        return command("import_orders", str(path)), set(Order.objects.values_list("number", flat=True))

    return run


def test_erased_and_older_orders_stay_out_and_a_new_one_comes_in(load):
    today = timezone.localdate()
    old = [
        "#a-1042,changed@example.com,shipped,",
        f"A-7,Dana@example.com,shipped,{today - timedelta(days=9)}",
    ]
    summary, stored = load(*old)
    assert "their customer was erased: 2" in summary
    assert (stored, get_user_model().objects.count()) == (set(), 0)
    assert load(*old, f"A-2000,dana@example.com,pending,{today}")[1] == {"A-2000"}
    assert Order.objects.get().customer.email == "dana@example.com"


def test_an_order_that_staff_entered_again_is_updated(load):
    make_order(None, "A-1042")
    load("A-1042,,delivered,")
    assert Order.objects.get().status == "delivered"


def test_the_hashes_need_their_key_and_say_so(load, settings, caplog):
    settings.CHAT_FORMER_SECRET_KEYS, settings.SECRET_KEY = [settings.SECRET_KEY], "rotated"
    assert load("A-1042,dana@example.com,shipped,")[1] == set()
    assert "another SECRET_KEY" not in caplog.text
    settings.CHAT_FORMER_SECRET_KEYS = []
    assert load("A-1042,dana@example.com,shipped,")[1] == {"A-1042"}
    assert "another SECRET_KEY" in caplog.text


def test_erased_addresses_are_recognised_in_any_letter_case(load):
    assert tombstones.erased_addresses(["Dana@example.com", "omar@example.com", ""]) == {"Dana@example.com"}
