"""While the database is down. tests/scale restarts a real one."""

import threading

import pytest
from django.db import OperationalError
from django.db.backends.utils import CursorWrapper

from chat.simulator import Gate, Reply, Text
from chat.turns import presence
from tests.support.clients import read_until
from tests.support.waiting import until


@pytest.fixture
def down(server, monkeypatch):
    """Every query fails while this is set."""
    down, execute = threading.Event(), CursorWrapper.execute

    def failing(*arguments):
        if down.is_set():
            raise OperationalError("connection refused")
        return execute(*arguments)

    monkeypatch.setattr(CursorWrapper, "execute", failing)
    yield down
    down.clear()


def test_the_api_and_the_pages_say_to_try_again(api, down):
    api.new_conversation()
    down.set()
    refused, page = api.post("Hi"), api.http.get("/", headers={"Accept-Language": "pt"})
    assert refused.json()["error"]["code"] == "unavailable"
    assert "indisponível" in page.text
    assert [(one.status_code, one.headers["Retry-After"]) for one in (refused, page)] == [(503, "5")] * 2


def test_a_script_gets_json_when_it_is_middleware_that_meets_the_outage(api, monkeypatch):
    def failing(*arguments):
        raise OperationalError("connection refused")

    monkeypatch.setattr("django.contrib.sessions.middleware.SessionMiddleware.process_response", failing)
    assert api.http.get("/api/conversations/").json()["error"]["code"] == "unavailable"


def test_a_stream_that_begins_as_the_database_goes_ends_with_an_error(api, claude, monkeypatch):
    def failing(turn_ids):
        raise OperationalError("connection refused")

    claude.script(Reply(Gate()))
    api.send_async("One")
    monkeypatch.setattr("chat.turns.saving.stored_replies", failing)
    assert api.events("Two")[-1].data["code"] == "unavailable"


def test_healthz_sees_at_once_that_the_database_is_gone(api, down):
    until(lambda: api.http.get("/healthz").status_code == 200)
    down.set()
    assert api.http.get("/healthz").json() == {"status": "database unreachable"}


def test_a_fault_in_the_code_is_not_called_an_outage(api, monkeypatch):
    monkeypatch.setattr("chat.views.pages.storage_owner", lambda customer: 1 / 0)
    assert api.http.get("/").status_code == 500


def test_a_bad_request_is_not_called_an_outage(api):
    assert api.http.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_page_keeps_its_reply_when_a_message_cannot_be_stored(api, claude, down, transport):
    gate = Gate()
    claude.script(Reply(Text("So far ", gate, "and more ", Gate())))
    api.send_async()
    page = api.page(transport)
    page.wait_for("So far")
    down.set()
    assert page.send("Two", client_id="2")["error"]["code"] == "unavailable"
    gate.open()
    page.wait_for("and more")
    down.clear()
    assert page.send("Two", client_id="2") == {"client_id": "2"}


def test_a_reply_that_lost_its_reader_meanwhile_is_stopped_afterwards(api, claude, down, monkeypatch):
    waiting, outlast = threading.Event(), presence._outlast_outage
    monkeypatch.setattr(presence, "_outlast_outage", lambda: waiting.set() or outlast())
    monkeypatch.setattr(presence, "OUTAGE_PAUSE_SECONDS", 0.01)
    claude.script(Reply(Text("So far ", Gate())))
    with api.stream() as events:
        read_until(events, "So far ")
        down.set()
    until(waiting.is_set)
    down.clear()
    assert until(lambda: claude.calls[0].cut_off)
