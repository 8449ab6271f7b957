"""`serve` as a real process, under real signals."""

import resource
import sys

import pytest
from django.db import connection

from chat.models import Message, ToolCall
from chat.simulator import Gate, Reply, Text, ToolUse
from tests.photos.pictures import upload
from tests.support.clients import Script, read_until, text_of
from tests.support.requests import dialogue
from tests.support.server import expire_leases, shared_database
from tests.support.waiting import PATIENCE, until


@pytest.fixture
def serve(start, transactional_db, claude):
    return lambda **env: start("serve", env=shared_database() | env)


@pytest.fixture
def connect(dana):
    """Like `script_for`, but without the in-process server, which would recover the turns itself."""
    made = []

    def connect(server, conversation_id=None):
        made.append(Script(server.url, dana))
        made[-1].id = conversation_id or made[-1].id
        return made[-1]

    yield connect
    for script in made:
        script.close()


def test_after_kill_9_saved_text_is_kept_and_the_queued_message_is_answered(serve, connect, claude):
    first = serve(DJANGO_SETTINGS_MODULE="tests.commands.stuck_tool_settings")
    writing, looking_up = connect(first), connect(first)
    claude.script(Reply(Text("So far ", Gate())), Reply(ToolUse("get_order", {"order_id": "A-1042"})))
    writing.send_async("First")
    until(lambda: claude.calls)
    writing.send_async("Second")
    looking_up.send_async("Where is my parcel?")
    until(lambda: ToolCall.objects.filter(outcome="running").exists())
    until(lambda: Message.objects.filter(text="So far ").exists())

    first.kill()
    until(lambda: claude.open_streams == 0)
    expire_leases()
    claude.always(Reply("Back."))
    second = serve()
    # Before any request: recovery does not wait for one.
    until(lambda: Message.objects.filter(text="Back.", state="complete").exists())

    assert connect(second, writing.id).bubbles() == [
        ("customer", "First", "complete"),
        ("assistant", "So far ", "failed"),
        ("customer", "Second", "complete"),
        ("assistant", "Back.", "complete"),
    ]
    assert dialogue(claude.calls[-1]) == [("user", "First"), ("assistant", "So far "), ("user", "Second")]
    looking_up = connect(second, looking_up.id)
    with looking_up.follow() as events:
        assert list(events)[-1].data["code"] == "interrupted"
    assert ToolCall.objects.get().outcome == "interrupted"
    assert looking_up.ask("Well?")["answer"] == "Back."


def test_sigterm_lets_a_reply_finish_cuts_a_long_one_and_refuses_new_messages(serve, connect, claude):
    server = serve(CHAT_DRAIN_SECONDS="3")
    short, long, late = connect(server), connect(server), connect(server)
    page = late.page()
    gate = Gate()
    claude.script(Reply(Text("Nearly ", gate, "done.")), Reply(Text("On and ", Gate())))
    with short.stream() as short_events:
        short_seen = read_until(short_events, "Nearly ")
        with long.stream() as long_events:
            long_seen = read_until(long_events, "On and ")
            server.process.terminate()
            until(lambda: not server.is_listening())
            assert page.send("Too late")["error"]["code"] == "restarting"
            gate.open()
            short_seen += short_events
            long_seen += long_events

    assert (text_of(short_seen), short_seen[-1].data["state"]) == ("Nearly done.", "complete")
    assert (text_of(long_seen), long_seen[-1].data["code"]) == ("On and ", "interrupted")
    assert server.process.wait(PATIENCE) == 0
    replies = Message.objects.filter(role="assistant").values_list("text", "state")
    assert list(replies) == [("Nearly done.", "complete"), ("On and ", "failed")]
    assert not Message.objects.filter(text="Too late").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="limits the files of another process")
def test_a_server_that_can_write_no_file_says_so_and_recovers(serve, connect, claude):
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL writes its own files")
    server, gate = serve(), Gate()
    api, usual = connect(server), resource.getrlimit(resource.RLIMIT_FSIZE)
    claude.script(Reply(Text("So far ", gate, "and the rest.")))
    with api.stream() as events:
        read_until(events, "So far ")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        gate.open()
        assert list(events)[-1].data["code"] == "unavailable"
    assert api.http.get("/healthz").json() == {"status": "database full or read-only"}
    chunked = api.http.post(api.path("messages/"), content=iter([b'{"text": "Hi"}']))
    for refused in api.post("Hi"), chunked, upload(api, bytes(200_000)), upload(api, bytes(3_000_000)):
        assert refused.status_code == 503
        assert refused.json()["error"]["code"] == "unavailable"

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
    until(lambda: api.http.get("/healthz").status_code == 200)
    until(lambda: api.bubbles()[-1] == ("assistant", "So far and the rest.", "complete"))
