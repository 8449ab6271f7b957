"""What the server does so that a page can tell a dead connection from a quiet one, and replace it."""

import pytest
from websockets.exceptions import ConnectionClosed

from chat.simulator import Gate, Reply, Text
from chat.turns import hub
from tests.support.clients import sse_fields
from tests.support.staff import transcript_path
from tests.support.waiting import PATIENCE, until


def test_an_idle_page_gets_beat_after_beat(api, transport, monkeypatch):
    monkeypatch.setattr("chat.views.streams.KEEP_ALIVE_SECONDS", 0.02)
    page = api.page(transport)
    while page.seen.count("<!--beat 0.02-->") < 3:
        page.read()


def test_an_action_that_changes_nothing_is_answered_with_a_beat(api, transport, monkeypatch):
    monkeypatch.setattr("chat.views.streams.KEEP_ALIVE_SECONDS", 600)
    page = api.page(transport)
    page.wait_for("<!--beat")
    page.seen = ""
    page.act({"action": "seen"})
    page.wait_for("<!--beat")


def test_a_pages_new_socket_ends_its_old_one_without_signing_it_out(api, settings):
    settings.CHAT_MAX_CONNECTIONS = 1
    with api.socket(query="page=tab") as old:
        old.recv(PATIENCE)
        with api.socket(query="page=tab") as new, pytest.raises(ConnectionClosed) as closed:
            assert new.recv(PATIENCE).startswith("<!--beat")
            list(old)
    assert closed.value.rcvd.code == 4503


@pytest.mark.parametrize("path", ["/c/{}/live/", transcript_path("{}", "live/"), "/admin/chat/case/live/"])
def test_a_pages_new_stream_ends_its_old_one_without_signing_it_out(script_for, sam, settings, path):
    settings.CHAT_MAX_CONNECTIONS = 1
    script = script_for(sam)
    path = path.format(script.id) + "?page=tab"
    with script.http.stream("GET", path) as old, script.http.stream("GET", path) as new:
        assert new.status_code == 200
        assert [fields for fields in sse_fields(old) if "event" in fields] == []


def test_another_customer_cannot_replace_a_page(api, script_for, omar):
    with api.socket(query="page=tab") as danas:
        danas.recv(PATIENCE)
        with script_for(omar).socket(query="page=tab") as omars:
            omars.recv(PATIENCE)
            assert len(hub.by_customer) == 2


def test_a_late_stop_leaves_the_next_reply_alone(api, claude):
    gate = Gate()
    claude.script(Reply("First."), Reply(Text("So far ", gate, "and the rest.")))
    api.ask()
    page = api.page()
    page.send("More")
    page.wait_for("So far")
    assert "error" not in page.act({"action": "stop", "reply": api.messages()[1]["id"]})
    gate.open()
    until(lambda: api.messages()[-1]["state"] != "streaming")
    assert api.messages()[-1]["state"] == "complete"
