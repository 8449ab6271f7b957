"""A shop's order system that is down or hangs costs the orders, and nothing else."""

import threading

import pytest
from django.core.management import CommandError, call_command

from chat.models import Message, ToolCall
from chat.orders import gateway, lookup
from chat.orders.tables import OrderTables
from chat.simulator import Reply
from tests.support.staff import make_exchange
from tests.support.waiting import until

NOTICE = "We cannot show your orders right now"


class Troubled(OrderTables):
    def trouble(self):
        raise ConnectionError("password=hunter2")

    def numbers(self, customer):
        self.trouble()
        return super().numbers(customer)

    def orders(self, customer, numbers):
        self.trouble()
        return super().orders(customer, numbers)


@pytest.fixture(autouse=True)
def _troubled(settings):
    settings.CHAT_ORDER_SOURCE = f"{__name__}.Troubled"


@pytest.fixture
def hang(monkeypatch, transactional_db):
    released = threading.Event()
    released.entered = []
    monkeypatch.setattr(Troubled, "trouble", lambda self: (released.entered.append(1), released.wait()))
    yield released
    released.set()
    until(lambda: not gateway._overdue)


def test_pages_open_with_a_notice_in_place_of_the_orders(client, dana, caplog):
    client.force_login(dana)
    stored = f"/c/{make_exchange(dana).conversation_id}/"
    for path, status in {"/": 200, "/?order=1042": 200, stored: 200, "/orders/": 503}.items():
        page = client.get(path)
        assert (page.status_code, NOTICE in page.text, "hunter2" in page.text) == (status, True, False), path
    assert client.post("/privacy/", {"action": "download"}).status_code == 503
    assert "hunter2" in caplog.text


def test_staff_still_get_the_case(client, dana, sam):
    case = make_exchange(dana).conversation.cases.create()
    client.force_login(sam)
    assert "cannot be read right now" in client.get(f"/admin/chat/case/{case.pk}/change/").text


def test_a_question_is_still_answered(api, claude):
    claude.script(Reply("I cannot see it."))
    assert api.ask("Is the XL200 in order A-1042?")["answer"] == "I cannot see it."
    assert ToolCall.objects.get().outcome == "error"


def test_a_failing_log_hint_does_not_set_a_foreign_order_apart(dana, monkeypatch):
    monkeypatch.setattr(Troubled, "belongs_to_another", lambda self, customer, typed: self.trouble())
    assert lookup.belongs_to_another(dana, "B-2001") is False


def test_waiting_for_it_holds_up_nobody_else(script_for, dana, omar, claude, hang, settings):
    settings.CHAT_ORDER_SOURCE_SECONDS = 60
    waiting = script_for(dana)
    waiting.id = make_exchange(dana).conversation_id
    pages = [waiting.page() for _ in range(4)]
    waiting.page().socket.send('{"text": "My card is 4111 1111 1111 1111"}')
    until(lambda: len(hang.entered) >= 6)
    claude.script(Reply("Hello Omar."))
    page = script_for(omar).page()
    page.send("Hello")
    page.wait_for("Hello Omar.")
    claude.script(Reply("Noted."))
    hang.set()
    for page in pages:
        page.wait_for("Trail shoes")
    until(Message.objects.filter(text="Noted.", state="complete").exists)


def test_once_every_thread_hangs_it_is_refused_unasked_until_it_recovers(dana, hang, settings):
    settings.CHAT_ORDER_SOURCE_SECONDS = 0.01
    while len(gateway._overdue) < gateway.CALLS_AT_ONCE:
        with pytest.raises(gateway.OrdersUnavailable):
            lookup.search(dana, limit=1)
    settings.CHAT_ORDER_SOURCE_SECONDS = 3600
    with pytest.raises(gateway.OrdersUnavailable):
        lookup.search(dana, limit=1)
    hang.set()
    until(lambda: not gateway._overdue)
    assert lookup.matching_numbers(dana, "1042") == ["A-1042"]


@pytest.mark.parametrize("command", [["import_orders", "orders.csv"], ["seed_demo"]])
def test_commands_do_not_fill_tables_that_nobody_reads(db, command):
    with pytest.raises(CommandError, match="CHAT_ORDER_SOURCE"):
        call_command(*command)
