from datetime import timedelta

import pytest
from django.contrib.auth import get_user_model
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.utils import timezone

from chat.models import Order, OrderUpload
from chat.orders import uploads
from chat.privacy import tombstones
from tests.privacy.planting import tables_holding
from tests.support.cast import make_order

User = get_user_model()
DANAS = "A-1042,dana@example.com,shipped,"
KIMS = ["K-1,kim@shop.test,shipped,", "K-2,kim@shop.test,shipped,"]

pytestmark = pytest.mark.usefixtures("transactional_db")


@pytest.fixture
def _dana_erased(dana, command):
    command("erase_customer", "dana", "--yes")


@pytest.fixture
def _key_lost(_dana_erased, settings):
    settings.SECRET_KEY = "another"


def numbers():
    return set(Order.objects.values_list("number", flat=True))


@pytest.mark.usefixtures("_dana_erased")
def test_erased_and_older_orders_stay_out_and_a_new_one_comes_in(import_rows):
    today = timezone.localdate()
    old = [
        "#a-1042,changed@example.com,shipped,",
        f"A-7,Dana@example.com,shipped,{today - timedelta(days=9)}",
    ]
    assert "their customer was erased: 2" in import_rows(*old)
    assert not User.objects.exists()
    import_rows(*old, f"A-2000,dana@example.com,pending,{today}")
    assert numbers() == {"A-2000"}
    assert Order.objects.get().customer.email == "dana@example.com"


@pytest.mark.usefixtures("_dana_erased")
def test_an_order_that_staff_entered_again_is_updated(import_rows):
    make_order(None, "A-1042")
    import_rows("A-1042,,delivered,")
    assert Order.objects.get().status == "delivered"


@pytest.mark.usefixtures("_dana_erased")
def test_erased_addresses_are_recognised_in_any_letter_case():
    assert tombstones.erased_addresses(["Dana@example.com", "omar@example.com", ""]) == {"Dana@example.com"}


def test_an_undated_order_that_was_deleted_earlier_stays_out(import_rows, command):
    import_rows(*KIMS)
    Order.objects.filter(number="K-1").delete()
    command("erase_customer", "kim@shop.test", "--yes")
    assert "their customer was erased: 2" in import_rows(*KIMS)
    assert not User.objects.exists()


@pytest.mark.parametrize("known_from", ["the change", "an order", "the user name"])
def test_orders_under_a_former_address_stay_out(import_rows, command, known_from):
    if known_from != "the user name":
        User.objects.create_user("kim", "kim@shop.test")
    import_rows(*KIMS)
    if known_from == "the change":
        kim = User.objects.get()
        kim.email = "new@shop.test"
        kim.save()
    else:
        User.objects.update(email="new@shop.test")
    Order.objects.exclude(number="K-2" if known_from == "an order" else "").delete()
    command("erase_customer", "new@shop.test", "--yes")
    import_rows(*KIMS)
    assert numbers() == set()
    assert tables_holding("kim@shop.test") == set()


def test_an_order_given_to_the_erased_does_not_bar_its_buyer(dana, import_rows, command):
    import_rows(*KIMS)
    Order.objects.filter(number="K-1").update(customer=dana)
    command("erase_customer", "dana", "--yes")
    import_rows(*KIMS, "K-3,kim@shop.test,shipped,")
    assert set(Order.objects.values_list("number", "email")) == {
        ("K-2", "kim@shop.test"),
        ("K-3", "kim@shop.test"),
    }


@pytest.mark.parametrize("account_deleted", [False, True])
def test_an_order_given_to_another_account_loses_the_erased_address(
    dana, import_rows, command, account_deleted
):
    import_rows(KIMS[0])
    Order.objects.update(customer=dana)
    if account_deleted:
        User.objects.filter(email="kim@shop.test").delete()
    command("erase_customer", "kim@shop.test", "--yes")
    assert tables_holding("kim@shop.test") == set()
    import_rows("K-1,kim@shop.test,delivered,")
    assert tables_holding("kim@shop.test") == set()
    assert Order.objects.filter(number="K-1").values_list("customer", "status").get() == (
        dana.pk,
        "delivered",
    )


@pytest.mark.usefixtures("_dana_erased")
def test_a_former_key_still_recognises_the_erased(import_rows, settings):
    settings.CHAT_FORMER_SECRET_KEYS, settings.SECRET_KEY = [settings.SECRET_KEY], "rotated"
    import_rows(DANAS)
    assert numbers() == set()


@pytest.mark.usefixtures("_key_lost")
def test_without_the_key_the_command_refuses(import_rows):
    with pytest.raises(CommandError, match=r"CHAT_FORMER_SECRET_KEYS.*forget_erasures"):
        import_rows(DANAS)
    assert numbers() == set()


@pytest.mark.usefixtures("_key_lost")
def test_without_the_key_an_upload_is_refused(sam):
    file = SimpleUploadedFile("orders.csv", f"order_id,email,status,placed_at\n{DANAS}\n".encode())
    uploads.receive(sam, file, timezone.now(), {})
    assert OrderUpload.objects.get().state == OrderUpload.State.REFUSED
    assert "forget_erasures" in OrderUpload.objects.get().message


@pytest.mark.usefixtures("_key_lost")
def test_only_erasures_under_the_lost_key_are_forgotten_and_only_on_request(omar, import_rows, command):
    command("erase_customer", "omar", "--yes")
    with pytest.raises(CommandError, match="--yes"):
        command("forget_erasures")
    assert command("forget_erasures", "--yes").startswith("Forgot 2 ")
    import_rows(DANAS, "B-9,omar@example.com,shipped,")
    assert numbers() == {"A-1042"}
    assert command("forget_erasures").startswith("Nothing to forget")
