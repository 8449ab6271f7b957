import re
from contextlib import contextmanager
from html import unescape

import pytest
from django.contrib.sessions.models import Session

from chat.admin import streams
from chat.admin.transcript import page
from chat.models import Controls, Message, ModelCall, Photo
from chat.simulator import Cut, Gate, HttpError, Reply, Text, Thinking, ToolUse
from chat.turns import hub
from tests.support.clients import sse_fields
from tests.support.staff import add_exchange, make_exchange, make_staff, readings, transcript_path
from tests.support.waiting import reached, until

LOOKUP = ToolUse("get_order", {"order_id": "A-1042"})


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


@pytest.fixture
def alex(db):
    return make_staff("alex", "Support agents")


def test_each_call_stands_in_its_place(api, claude, quick_retries, script_for, alex):
    claude.script(
        HttpError(529, "overloaded_error", "Too busy"),
        Reply(Thinking("I should look <it> up"), LOOKUP),
        Reply("It has **shipped**."),
        Reply("Half a", fault=Cut()),
    )
    api.ask("Where is it?")
    api.http.post(
        f"/c/{api.id}/feedback/", data={"reply": api.messages()[1]["id"], "rating": "down", "comment": "No"}
    )
    api.ask("And now?")
    html = script_for(alex).http.get(transcript_path(api.id)).text
    call = ModelCall.objects.get(number=2)
    in_order = [
        *(
            "Where is it?",
            "Order A-1042",
            "It has shipped",
            "Thumbs down No",
            "Model call 1",
            "Failed attempt",
        ),
        *(
            "Too busy",
            "Model call 2",
            f"US${call.cost:.4f}",
            f"{call.output_tokens} out",
            call.prompt_version,
        ),
        *(call.request_id, "I should look <it> up", "Tool get_order OK", "order id A-1042"),
        *("tracking number 1Z999AA10123456784", "Model call 3", "And now?", "Half a", "Failed"),
    ]
    assert re.search(".*".join(map(re.escape, in_order)), words(html)), words(html)
    assert "<strong>shipped</strong>" in html
    assert "&quot;status&quot;" not in html


def test_it_shows_photos_staff_replies_and_the_notice_that_the_model_was_sent(api, script_for, alex, dana):
    Controls.objects.create(pk=1, notice="Strike at UPS", notice_until="2999-01-01T00:00Z")
    api.ask()
    photo = Photo.objects.create(customer=dana, message=Message.objects.first(), width=1, height=1, jpeg=b"x")
    Message.objects.create(conversation_id=api.id, role="staff", author=alex, text="I can help.")
    http = script_for(alex).http
    html = http.get(transcript_path(api.id)).text
    assert re.search(r"also told: Notice from the shop: Strike at UPS.*Staff alex.*I can help", words(html))
    assert http.get(re.search(r'<img src="([^"]*/photos/[^"]*)"', html)[1]).content == b"x"
    assert (
        script_for(make_staff("olga", "Order managers")).http.get(photo.get_absolute_url()).status_code == 404
    )


def test_a_long_conversation_comes_in_parts_and_opens_at_the_place_asked_for(client, alex, dana, monkeypatch):
    monkeypatch.setattr(page, "MESSAGES_PER_PAGE", 2)
    first = make_exchange(dana, "One", "Uno", result="x" * 30_000)
    add_exchange(first.conversation, "Two", "Dos")
    client.force_login(alex)
    path = transcript_path(first.conversation_id)
    newest = client.get(path).text
    assert ("Dos" in newest, "Uno" in newest, "?part=2" in newest, "data-live" in newest) == (
        True,
        False,
        True,
        True,
    )
    for query in ({"turn": first.turn_id}, {"message": first.pk}, {"part": 99}):
        older = client.get(path, query).text
        assert ("Uno" in older, "Later messages" in older, "data-live" in older) == (True, True, False)
    assert "Open the long result" in older


@contextmanager
def watching(script, conversation_id):
    with script.http.stream("GET", transcript_path(conversation_id, "live/")) as response:
        assert response.status_code == 200
        yield sse_fields(response)


def wait_for(messages, text):
    while text not in words(next(messages).get("data", "")):
        pass


def test_a_running_reply_streams_with_its_tool_calls(api, claude, script_for, alex):
    gate = Gate()
    claude.script(Reply(LOOKUP), Reply(Text("It has ", gate, "shipped.")))
    staff = script_for(alex)
    with watching(staff, api.id) as messages, watching(staff, api.id) as others:
        api.send_async("Where is it?")
        wait_for(messages, "It has")
        wait_for(others, "tracking number 1Z999AA10123456784")
        gate.open()
        wait_for(messages, "end_turn")
        rating = {"reply": api.messages()[1]["id"], "rating": "up"}
        api.http.post(f"/c/{api.id}/feedback/", data=rating)
        wait_for(messages, "Thumbs up")
    assert [action for _, action, _ in readings()] == ["live"]


def test_staff_are_no_audience_and_take_no_connection_even_in_their_own_chat(
    claude, script_for, alex, settings
):
    settings.CHAT_MAX_CONNECTIONS = 1
    script, gate = script_for(alex), Gate()
    claude.script(Reply(Text("It has ", gate, "shipped.")))
    with watching(script, script.id) as messages:
        assert script.http.get(transcript_path(script.id, "live/")).status_code == 429
        tab = script.page()
        tab.send("Hello")
        reached(gate)
        tab.close_tab()
        wait_for(messages, "This reply was stopped.")
    until(lambda: claude.calls[0].cut_off)


def test_the_stream_needs_the_permission(api, script_for, alex, dana):
    path = transcript_path(api.id, "live/")
    outsiders = {None: 401, dana: 403, make_staff("olga", "Order managers"): 403}
    assert {user: script_for(user).http.get(path).status_code for user in outsiders} == outsiders
    assert readings() == []


@pytest.mark.parametrize("loss", ["session", "group", "staff status"])
def test_the_stream_ends_with_the_right_to_read(api, script_for, alex, monkeypatch, loss):
    assert streams.PERMISSION_CHECK_SECONDS < 15
    monkeypatch.setattr(streams, "PERMISSION_CHECK_SECONDS", 0.02)
    with watching(script_for(alex), api.id) as messages:
        {
            "session": Session.objects.all().delete,
            "group": alex.groups.clear,
            "staff status": lambda: type(alex).objects.update(is_staff=False),
        }[loss]()
        assert list(messages)[-1]["event"] == "signed-out"
    until(lambda: not hub.by_conversation)
