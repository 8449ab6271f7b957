import json
from io import BytesIO
from unittest.mock import Mock
from zipfile import ZipFile

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth import get_user_model
from django.core.cache import cache
from django.core.management import CommandError
from django.test import Client

from chat.models import Conversation, ErasureRequest, Mail, Reading, ToolCall
from chat.orders.gateway import OrdersUnavailable
from chat.privacy import requests
from tests.admin.forms import submit
from tests.privacy.planting import ADDRESS, MARKER, PRIVATE, SAID, WHO, add_photo, tables_holding
from tests.support.staff import make_exchange, make_staff

pytestmark = pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")

LIST = "/admin/chat/erasurerequest/"


def page_of(who):
    return f"{LIST}customer/?who={who}"


def unpack(content):
    with ZipFile(BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def exists(user):
    return get_user_model().objects.filter(pk=user.pk).exists()


def test_a_customer_downloads_their_own_data_and_nothing_of_the_staffs(client, zora, dana):
    make_exchange(dana, "Wombats?")
    add_photo(zora)
    client.force_login(zora)
    files = unpack(b"".join(client.post("/privacy/", {"action": "download"})))
    [conversation] = [json.loads(text) for name, text in files.items() if name.startswith("conversations/")]
    question, reply, staff = conversation["messages"]
    assert (question["text"], staff["text"]) == (f"I live at {SAID}", SAID)
    assert reply["feedback"]["comment"] == f"{SAID} comment"
    assert files[question["photos"][0]] == SAID * 2000
    assert sum(name.startswith("photos/") for name in files) == 2
    assert [order["number"] for order in json.loads(files["orders.json"])] == [f"{WHO}-0"]
    assert json.loads(files["account.json"])["email"] == ADDRESS
    for secret in (PRIVATE, f"{MARKER}thought", "not_yours", "Wombats", "-token", zora.password, '"sam'):
        assert secret not in "".join(files.values())


def test_downloads_need_a_sign_in_and_are_limited(client, dana, monkeypatch):
    assert "login" in client.post("/privacy/", {"action": "download"}).url
    monkeypatch.setattr("chat.views.privacy.DOWNLOADS_PER_HOUR", 1)
    cache.clear()
    client.force_login(dana)
    assert [client.post("/privacy/", {"action": "download"}).status_code for _ in "12"] == [200, 429]
    cache.clear()


def test_a_request_emails_staff_once_and_names_nobody(client, dana, sam):
    client.force_login(dana)
    assert client.post("/privacy/", {"action": "erase"}).status_code == 400
    assert not ErasureRequest.objects.exists()
    for action in ("erase", "erase", "withdraw", "erase"):
        page = client.post("/privacy/", {"action": action, "sure": "on"}, follow=True)
        assert ("We received your request" in page.text) == (action == "erase")
    mail = Mail.objects.get()
    assert mail.recipient == sam.email
    assert "dana" not in mail.subject + mail.body
    client.force_login(sam)
    assert "Asked for erasure on" in client.get(mail.body.split()[-1], follow=True).text


def test_staff_export_everything_and_it_is_recorded(client, officer, zora, command, tmp_path):
    files = unpack(b"".join(client.post(page_of(ADDRESS), {"action": "export"})))
    assert f"{PRIVATE} note" in "".join(files.values())
    assert len(json.loads(files["orders.json"])) == 2
    assert set(Reading.objects.values_list("reader_name", "action", "conversation_id")) == {
        ("olive", "customer_export", one) for one in (None, Conversation.objects.get().pk)
    }
    target = tmp_path / "out.zip"
    command("export_customer", WHO, str(target))
    assert (unpack(target.read_bytes()), target.stat().st_mode & 0o777) == (files, 0o600)
    with pytest.raises(CommandError, match="exists"):
        command("export_customer", WHO, str(target))


def test_no_export_is_given_without_its_orders(client, officer, dana, command, tmp_path, monkeypatch):
    monkeypatch.setattr("chat.orders.lookup.search", Mock(side_effect=OrdersUnavailable))
    assert "nothing was exported" in client.post(page_of("dana"), {"action": "export"}).text
    with pytest.raises(CommandError, match="nothing was exported"):
        command("export_customer", "dana", str(tmp_path / "out.zip"))
    assert list(tmp_path.iterdir()) == []
    client.force_login(dana)
    assert client.post("/privacy/", {"action": "download"}).status_code == 503


def test_staff_erase_after_typing_the_address(client, officer, dana):
    requests.ask(dana)
    assert dana.email in client.get(LIST).text
    assert "Nothing was erased" in client.post(page_of("dana"), {"action": "erase", "confirmation": "y"}).text
    assert exists(dana)
    done = client.post(page_of("dana"), {"action": "erase", "confirmation": dana.email}, follow=True)
    assert "Erased the account, 1 order" in done.text
    assert "dana" not in done.text
    assert ErasureRequest.objects.values_list("state", "customer").get() == ("erased", None)
    assert Reading.objects.values_list("reader_name", "action").get() == ("olive", "erasure")


def test_a_request_that_was_closed_meanwhile_is_not_carried_out(client, officer, dana):
    requests.ask(dana)
    client.post(page_of("dana"), {"action": "decline"})
    stale = {"action": "erase", "confirmation": dana.email, "request": ErasureRequest.objects.get().pk}
    assert "closed meanwhile" in client.post(page_of("dana"), stale).text
    client.force_login(dana)
    assert "could not carry out" in client.get("/privacy/").text


def test_each_step_needs_its_permission_and_staff_need_a_superuser(officer, dana, sam):
    def status(actor, action, target):
        client = Client()
        client.force_login(actor)
        data = {"action": action, "confirmation": target.email}
        return client.post(page_of(target.username), data).status_code

    reviewer, viewer = make_staff("rita", "Reviewers"), make_staff("vic", None, "view_erasurerequest")
    for actor in (reviewer, viewer):
        assert [status(actor, action, dana) for action in ("export", "erase", "decline")] == [403] * 3
    for actor, target in [(officer, reviewer), (officer, sam), (sam, sam)]:
        assert (status(actor, "erase", target), exists(target)) == (403, True)
    assert (status(sam, "erase", reviewer), exists(reviewer)) == (302, False)


def test_djangos_user_admin_keeps_no_name_of_an_account_that_it_deleted(client, sam, omar):
    ToolCall.objects.create(customer=omar, round=1, name="get_order", outcome="ok", result="Omar's order")
    client.force_login(sam)
    submit(client, client.get(f"/admin/auth/user/{omar.pk}/delete/"))
    assert (exists(omar), LogEntry.objects.count()) == (False, 1)
    assert tables_holding("omar") == set()
