"""Upload, preview, confirm."""

from dataclasses import fields
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse_lazy
from django.utils import timezone

from chat.admin.upload_forms import OptionsForm
from chat.models import Order, OrderImport, OrderUpload, OrderUploadPart
from chat.orders import uploads
from chat.orders.importing import ImportOptions
from chat.orders.tables import updated_at
from tests.support.cast import make_user
from tests.support.waiting import until

UPLOAD = reverse_lazy("admin:chat_order_upload")
FILE = "order_id,email,status,item\nA-1042,dana@example.com,delivered,\nC-1,kim@shop.test,new,<b>Mug\n"


def sign_in(client, name, *permissions):
    user = make_user(name, is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    client.force_login(user)
    return client


@pytest.fixture
def manager(client, dana, monkeypatch):
    monkeypatch.setattr("django.db.transaction.on_commit", lambda start: start())
    return sign_in(client, "kai", "add_order", "change_order", "view_orderimport")


def upload(client, content=FILE, **options):
    file = SimpleUploadedFile("orders.csv", content if isinstance(content, bytes) else content.encode())
    return client.post(UPLOAD, {"file": file, **options}, follow=True)


def press(client, page, **form):
    return client.post(page.request["PATH_INFO"], form, follow=True)


def confirm(client, page):
    return press(client, page, confirm=page.context["upload"].run)


def statuses():
    return dict(Order.objects.values_list("number", "status"))


def test_the_preview_shows_the_changes_and_only_confirming_makes_them(manager, monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 10)
    page = upload(manager)
    assert ["Status", "Shipped", "Delivered"] in page.context["preview"]["updates"][0]["differences"]
    assert "&lt;b&gt;Mug" in page.text
    assert statuses() == {"A-1042": "shipped"}
    assert "was imported" in confirm(manager, page).text
    assert statuses() == {"A-1042": "delivered", "C-1": "pending"}
    assert not OrderUploadPart.objects.exists()
    assert "kim@" not in str(OrderUpload.objects.get().preview)
    assert ">kai</td>" in manager.get("/admin/chat/orderimport/").text


def test_a_second_click_imports_nothing_more(manager):
    page = upload(manager)
    stale = OrderUpload.objects.get()
    confirm(manager, page)
    assert "was imported" in confirm(manager, page).text
    uploads.confirm(stale)
    assert (OrderImport.objects.count(), OrderUpload.objects.get().state) == (1, "done")


def test_a_preview_that_no_longer_holds_is_shown_again(manager):
    page = upload(manager)
    Order.objects.update(status="delivered")
    again = confirm(manager, page)
    assert "changed since the preview" in again.text
    assert "out of date" in confirm(manager, page).text
    assert "C-1" not in statuses()
    confirm(manager, again)
    assert "C-1" in statuses()


def test_the_form_has_every_option_of_the_command():
    assert set(OptionsForm.base_fields) == {field.name for field in fields(ImportOptions)}


@pytest.mark.parametrize(
    ("rows", "option", "answer"),
    [
        (b"C-1,,new,03/04/2026,", "date_order", "dmy"),
        (b"C-1,,new,,Caf\xe9", "encoding", "cp1252"),
        (b"C-1,,ready,,", "statuses", "Ready = processing"),
        (b"C-1,kim@shop.test,new,,\nC-1,lee@shop.test,,,", "keep", "email=last"),
        (b"A-1042,kim@shop.test,shipped,,", "reassign", "on"),
    ],
)
def test_a_refusal_offers_the_option_that_settles_it_with_no_second_upload(manager, rows, option, answer):
    page = upload(manager, b"order_id,email,status,eta,item\n" + rows + b"\n")
    assert [field.name for field in page.context["asked"]] == [option]
    assert page.context["message"].startswith("Row ")
    assert "--" not in page.context["message"]
    confirm(manager, page)
    assert not OrderImport.objects.exists()
    assert "was imported" in confirm(manager, press(manager, page, check="", **{option: answer})).text


def test_bad_input_is_named_on_the_form(manager, monkeypatch):
    assert "Write NAME=VALUE" in press(manager, upload(manager), check="", statuses="ready").text
    assert "is empty" in upload(manager, "").text
    monkeypatch.setattr("chat.admin.upload_forms.MAX_UPLOAD_BYTES", 10)
    assert "larger than" in str(upload(manager).context["form"].errors)


@pytest.mark.parametrize("told_by", ["saved_at", "exported_at"])
def test_an_old_file_is_as_old_as_the_browser_or_the_form_says(manager, told_by):
    saved = timezone.now().replace(microsecond=0) - timedelta(days=7)
    page = upload(manager, **{told_by: saved.timestamp() if told_by == "saved_at" else saved.isoformat()})
    assert "allow_rollback" in [field.name for field in page.context["asked"]]
    confirm(manager, page)
    assert (statuses()["A-1042"], updated_at()) == ("shipped", saved)


@pytest.mark.parametrize("permission", ["add_order", "change_order", "view_orderimport"])
def test_both_permissions_are_needed_at_every_step(manager, permission):
    page = upload(manager)
    page.wsgi_request.user.user_permissions.set(Permission.objects.filter(codename=permission))
    assert [upload(manager).status_code, confirm(manager, page).status_code] == [403, 403]
    assert str(UPLOAD) not in manager.get("/admin/chat/order/").text


def test_an_upload_belongs_to_its_uploader(manager):
    page = upload(manager)
    assert "has expired" in confirm(sign_in(manager, "lou", "add_order", "change_order"), page).text
    assert "C-1" not in statuses()


def test_a_discarded_or_forgotten_file_is_deleted(manager):
    press(manager, upload(manager), discard="")
    assert not OrderUploadPart.objects.exists()
    page = upload(manager)
    OrderUpload.objects.update(updated_at=timezone.now() - uploads.KEPT_FOR)
    assert "has expired" in confirm(manager, page).text
    assert not OrderUploadPart.objects.exists()


def test_the_server_deletes_an_abandoned_upload_by_itself(server, dana):
    for name in ("abandoned.csv", "recent.csv"):
        made = OrderUpload.objects.create(user=dana, file_name=name, written_at=timezone.now())
        made.parts.create(content=name.encode())
    OrderUpload.objects.exclude(pk=made.pk).update(updated_at=timezone.now() - uploads.KEPT_FOR)
    server.crash(lambda: None)
    until(lambda: OrderUploadPart.objects.count() == 1)
    assert OrderUpload.objects.get() == made


def test_work_that_died_with_its_machine_can_be_started_again(manager):
    page = upload(manager)
    OrderUpload.objects.update(state="importing")
    assert "<progress" in press(manager, page, discard="").text
    OrderUpload.objects.update(updated_at=timezone.now() - timedelta(minutes=5))
    assert "was interrupted" in manager.get(page.request["PATH_INFO"]).text
    assert press(manager, page, check="").context["upload"].state == "ready"


def test_a_process_that_fails_is_reported_at_once(transactional_db, manager, monkeypatch):
    monkeypatch.setattr(uploads, "QUICK_BYTES", 0)
    monkeypatch.setattr("sys.executable", "false")
    upload(manager)
    until(OrderUpload.objects.filter(state="refused", message__contains="broke off").exists)
