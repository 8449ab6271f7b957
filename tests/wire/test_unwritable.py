"""While the database answers queries but takes no writes. tests/commands limits a real server's files."""

import errno
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection
from django.db.backends.utils import CursorWrapper

from chat import storage
from chat.background import run_on
from chat.models import LedgerDay, Message, Turn
from chat.simulator import Gate, Reply, Text, ToolUse
from chat.turns import housekeeping, runner
from tests.photos.pictures import upload
from tests.support.clients import read_until, text_of
from tests.support.waiting import reached, until

WHOLE = "So far and the rest."
ON_SQLITE = connection.vendor == "sqlite"


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr(storage, "FRESH_SECONDS", 0)
    monkeypatch.setattr(runner, "UNNOTICED_SECONDS", 0)
    monkeypatch.setattr(runner, "SAVE_PAUSE_SECONDS", 0.02)
    monkeypatch.setattr(housekeeping, "_recover_after", 0.0)


@contextmanager
def pragma(raw, name, value):
    [(usual,)] = raw.execute(f"PRAGMA {name}")
    raw.execute(f"PRAGMA {name} = {value}")
    try:
        yield
    finally:
        raw.execute(f"PRAGMA {name} = {usual}")


@contextmanager
def without_writes(raw):
    with pragma(raw, "query_only", 1) if ON_SQLITE else raw.transaction():
        if not ON_SQLITE:
            raw.execute("SET LOCAL transaction_read_only = on")
        yield


def switch(monkeypatch, limit):
    """Each query runs under `limit` while this is set. The database refuses, so the errors are real."""
    is_on, execute = threading.Event(), CursorWrapper.execute

    def limited(cursor, *arguments):
        with limit(cursor.db.connection) if is_on.is_set() else nullcontext():
            return execute(cursor, *arguments)

    monkeypatch.setattr(CursorWrapper, "execute", limited)
    return is_on


@pytest.fixture
def read_only(server, monkeypatch):
    is_on = switch(monkeypatch, without_writes)
    yield is_on
    is_on.clear()


@pytest.fixture
def gate(claude):
    gate = Gate()
    claude.script(Reply(Text("So far ", gate, "and the rest.")))
    return gate


def health(api):
    response = api.http.get("/healthz")
    return response.status_code, response.json()["status"]


def saved(text):
    until(lambda: Message.objects.filter(text=text, state="complete").exists())


def test_healthz_says_so_until_it_is_over(api, read_only):
    read_only.set()
    assert health(api) == (503, "database full or read-only")
    read_only.clear()
    assert health(api) == (200, "ok")
    assert not LedgerDay.objects.exists()


@pytest.mark.skipif(not ON_SQLITE, reason="PostgreSQL has no such limit")
def test_healthz_sees_a_file_that_cannot_grow(api, monkeypatch):
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
    switch(monkeypatch, lambda raw: pragma(raw, "max_page_count", 1)).set()
    assert health(api) == (503, "database full or read-only")


def test_many_requests_for_healthz_share_one_write(api, monkeypatch):
    writes, write = [], storage._write
    monkeypatch.setattr(storage, "_write", lambda: writes.append(write()))
    monkeypatch.setattr(storage, "_probing", None)
    monkeypatch.setattr(storage, "FRESH_SECONDS", 600)
    with ThreadPoolExecutor(5) as pool:
        assert set(pool.map(health, [api] * 20)) == {(200, "ok")}
    assert len(writes) == 1


def test_the_api_refuses_in_json_and_still_reads(api, read_only, transport):
    page = api.page(transport)
    read_only.set()
    for refused in api.post("Hi"), api.http.post("/api/conversations/"), api.http.post(api.path("handoff/")):
        assert refused.status_code == 503
        assert refused.json()["error"]["code"] == "unavailable"
    assert page.send("Hi", client_id="1")["error"]["code"] == "unavailable"
    assert api.messages() == []


def test_a_page_that_cannot_save_its_session_says_to_try_again(api, read_only, settings):
    settings.SESSION_SAVE_EVERY_REQUEST = True
    read_only.set()
    page = api.http.get("/orders/")
    assert page.status_code == 503
    assert "unavailable right now" in page.text


def test_a_stream_ends_with_an_error_and_its_reply_is_saved_later(api, gate, read_only, monkeypatch):
    monkeypatch.setattr(runner, "SAVE_ATTEMPTS", 2)
    with api.stream() as events:
        seen = read_until(events, "So far ")
        read_only.set()
        gate.open()
        seen += events
    assert text_of(seen) == WHOLE
    assert seen[-1].data["code"] == "unavailable"
    # Each of these waits for another attempt to save.
    for _ in range(3):
        with api.follow(seen[-1].id) as events:
            assert list(events)[-1].data["code"] == "unavailable"

    read_only.clear()
    saved(WHOLE)
    with api.follow(seen[-1].id) as events:
        seen += events
    assert text_of(seen) == WHOLE
    assert seen[-1].data["state"] == "complete"


@pytest.mark.parametrize("query", ["", "?stream=json"])
def test_the_json_forms_end_with_the_error(api, gate, read_only, query):
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(api.post, "Hi", {"Accept": "application/json"}, query)
        reached(gate)
        read_only.set()
        gate.open()
        response = asking.result()
    error = (response.json()[-1] if query else response.json())["error"]
    assert response.status_code == (200 if query else 503)
    assert error["code"] == "unavailable"
    assert "unavailable right now" in error["message"]


def test_a_page_says_that_the_reply_is_not_saved_and_then_completes_it(api, gate, read_only, transport):
    api.send_async()
    page = api.page(transport)
    page.wait_for("So far")
    read_only.set()
    gate.open()
    page.wait_for("this reply is not saved yet")
    assert api.http.get(f"/c/{api.id}/").status_code == 200
    api.page(transport).wait_for("this reply is not saved yet")
    read_only.clear()
    page.wait_for('class="message assistant" data-state="complete"')


@pytest.mark.parametrize("the_first", ["ends", "goes on"])
def test_a_queued_message_gets_the_error_and_later_its_answer(
    api, claude, gate, read_only, server, the_first
):
    claude.script(Reply("Second answer."))
    api.send_async("One")
    with api.stream("Two") as events:
        read_only.set()
        gate.open() if the_first == "ends" else server.run(housekeeping.recover_neglected())
        assert list(events)[-1].data["code"] == "unavailable"
    read_only.clear()
    gate.open()
    saved("Second answer.")


def test_a_tool_that_cannot_be_logged_fails_the_reply_as_an_outage(api, claude, read_only):
    gate = Gate()
    claude.script(Reply(gate, ToolUse("list_orders", {})))
    with api.stream() as events:
        read_only.set()
        gate.open()
        assert list(events)[-1].data["code"] == "unavailable"
    read_only.clear()
    until(lambda: Message.objects.filter(state="failed", error_code="unavailable", retryable=True).exists())


def test_a_lease_that_nobody_could_renew_is_not_taken_when_the_outage_ends(api, gate, read_only, server):
    api.send_async()
    [run] = runner.runs.values()
    [turn_id] = runner.runs
    # From here on it is another process's turn.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "runs", {})
        read_only.set()
        server.run(housekeeping.recover_neglected())
        read_only.clear()
        Turn.objects.update(lease_until=run.reply.job.turn.created_at)
        server.run(housekeeping.recover_neglected())
    assert Turn.objects.get(pk=turn_id).state == "running"


def test_a_reply_that_a_healthy_database_refuses_is_given_up(api, claude, monkeypatch):
    def refuse(*arguments, **options):
        raise OperationalError("string is too long")

    monkeypatch.setattr(runner, "SAVE_ATTEMPTS", 2)
    monkeypatch.setattr("chat.turns.saving.finish", refuse)
    claude.script(Reply("Hi."))
    api.send_async()
    until(lambda: not runner.runs)


@pytest.mark.parametrize(
    "spooling",
    [
        (tempfile.SpooledTemporaryFile, "rollover"),
        ("django.core.files.uploadhandler.TemporaryFileUploadHandler.receive_data_chunk",),
    ],
    ids=["body", "form"],
)
def test_an_upload_for_which_django_finds_no_room_is_refused_in_json(api, monkeypatch, spooling):
    def no_room(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(*spooling, no_room)
    refused = upload(api, bytes(3_000_000))
    assert refused.status_code == 503
    assert refused.json()["error"]["code"] == "unavailable"


@pytest.mark.skipif(not ON_SQLITE, reason="PostgreSQL's connections go back to the pool")
@pytest.mark.parametrize("writable", [True, False])
def test_a_thread_keeps_its_connection_only_to_a_file_that_it_may_write(server, monkeypatch, writable):
    # Permissions would not bind root.
    monkeypatch.setattr("chat.background.os", SimpleNamespace(access=lambda *_: writable, W_OK=0))
    with ThreadPoolExecutor(1) as thread:
        server.run(run_on(thread, LedgerDay.objects.exists))
        assert thread.submit(lambda: connection.connection is not None).result() is writable
        thread.submit(lambda: connection.close()).result()
