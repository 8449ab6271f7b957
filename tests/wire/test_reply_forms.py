import json

import pytest

from chat.simulator import ErrorEvent, Gate, HttpError, Reply, Text, ToolUse
from tests.support.clients import SSE, events_of, read_until, sse_fields, text_of
from tests.support.waiting import reached, until


def test_the_first_word_arrives_before_the_model_has_finished(api, claude):
    gate = Gate()
    claude.script(Reply(Text("First ", gate, "last.")))
    with api.stream() as events:
        seen = read_until(events, "First")
        assert not claude.calls[0].finished
        gate.open()
        seen += events
    assert text_of(seen) == "First last."


def test_a_page_gets_the_first_word_before_the_model_has_finished(api, claude, transport):
    gate = Gate()
    claude.script(Reply(Text("First ", gate, "last.")))
    page = api.page(transport)
    assert page.send("Hello", client_id="c1") == {"client_id": "c1"}
    page.wait_for("First")
    assert not claude.calls[0].finished
    gate.open()
    page.wait_for('data-state="complete"')
    assert "First last." in page.seen


def test_a_page_sees_the_lookup_then_the_card_then_the_answer(api, claude, transport):
    gate = Gate()
    claude.script(Reply(ToolUse("get_order", {"order_id": "A-1042"})), Reply(gate, "It is on its way."))
    page = api.page(transport)
    page.send("Where is my parcel?")
    page.wait_for("Looking up order A-1042")
    page.wait_for("1Z999AA10123456784")
    gate.open()
    page.wait_for("It is on its way.")


def test_events_are_numbered_and_end_with_exactly_one_done(api, claude):
    claude.script(
        Reply("Let me look.", ToolUse("get_order", {"order_id": "a 1042"})), Reply("It has shipped.")
    )
    events = api.events()
    turn = events[0].id.split(":")[0]
    assert [event.id for event in events] == [f"{turn}:{n}" for n in range(1, len(events) + 1)]
    assert [(event.name, event.data) for event in events if event.name in ("status", "tool")] == [
        ("status", {"label": "Looking up order a 1042", "tool": "get_order"}),
        ("tool", {"name": "get_order", "input": {"order_id": "a 1042"}, "ok": True}),
    ]
    assert (
        [event.name for event in events if event.name in ("done", "error")] == ["done"] == [events[-1].name]
    )
    assert events[-1].data["usage"]["output_tokens"] == sum(
        call.usage["output_tokens"] for call in claude.calls
    )
    assert text_of(events) == "Let me look.\n\nIt has shipped." == api.messages()[-1]["text"]


@pytest.mark.parametrize("query", ["", "?stream=json"])
def test_streams_tell_proxies_not_to_buffer(api, query):
    response = api.post("Hello", {**SSE, "Accept-Encoding": "gzip"}, query)
    assert response.headers["X-Accel-Buffering"] == "no"
    assert "Content-Encoding" not in response.headers


def test_json_gives_the_whole_answer(api, claude):
    claude.script(Reply("Hello there.", usage={"input_tokens": 7, "output_tokens": 3}))
    reply = api.ask()
    assert (reply["answer"], reply["state"]) == ("Hello there.", "complete")
    assert (reply["usage"]["input_tokens"], reply["usage"]["output_tokens"]) == (7, 3)


@pytest.mark.parametrize(
    ("upstream", "status", "code"),
    [(529, 503, "overloaded"), (400, 502, "upstream"), (401, 503, "out_of_service")],
)
def test_json_reports_a_failure_with_a_fitting_status(api, claude, quick_retries, upstream, status, code):
    claude.always(HttpError(upstream))
    response = api.post("Hello")
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)


def test_a_json_array_is_written_as_the_text_comes(api, claude):
    gate = Gate()
    claude.script(Reply(Text("One ", gate, "two.")))
    with api.http.stream("POST", api.path("messages/?stream=json"), json={"text": "Hello"}) as response:
        chunks, body = response.iter_bytes(), b""
        while b"One" not in body:
            body += next(chunks)
        gate.open()
        body += b"".join(chunks)
    assert json.loads(body) == ["One ", "two."]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (Reply("Half", fault=ErrorEvent()), "overloaded"),
        (Reply("Half", stop_reason="refusal"), "refused"),
        (Reply("Half", stop_reason="max_tokens"), "truncated"),
    ],
)
def test_a_json_array_that_is_no_whole_answer_ends_with_an_error(api, claude, reply, code):
    claude.script(reply)
    assert api.post("Hello", query="?stream=json").json()[-1]["error"]["code"] == code


def test_respond_async_answers_at_once_and_is_followed_at_events(api, claude):
    gate = Gate()
    claude.script(Reply(gate, "Later."))
    assert api.send_async().headers["Location"].startswith(api.path("events/"))
    with api.follow() as events:
        gate.open()
        seen = list(events)
    assert (text_of(seen), seen[-1].name) == ("Later.", "done")
    assert api.http.get(api.path("events/"), headers={"Last-Event-ID": seen[-1].id}).status_code == 204


def test_respond_async_during_a_reply_points_to_its_own_answer(api, claude):
    gate = Gate()
    claude.script(Reply(gate, "To the first."), Reply("To the second."))
    api.send_async()
    with api.http.stream("GET", api.send_async().json()["events"]) as response:
        gate.open()
        assert text_of(events_of(response)) == "To the second."


def test_no_get_starts_a_model_call(api, claude):
    assert api.http.get(api.path("events/")).status_code == 204
    assert api.http.get(api.path("messages/?text=Hello")).status_code == 405
    assert api.http.get(f"/c/{api.id}/?text=Hello").status_code == 200
    assert claude.calls == []


def test_an_idle_stream_carries_comments(api, claude, monkeypatch):
    monkeypatch.setattr("chat.views.streams.KEEP_ALIVE_SECONDS", 0.05)
    claude.script(Reply(Gate()))
    with api.http.stream("POST", api.path("messages/"), json={"text": "Hello"}, headers=SSE) as response:
        assert next(sse_fields(response)) == {"": "keep-alive"}


def test_the_transcript_has_one_entry_per_bubble(api, claude):
    gate = Gate()
    claude.script(Reply("One moment.", ToolUse("list_orders", {})), Reply(gate, "One order."))
    api.send_async("What did I buy?")
    reached(gate)
    assert [message["state"] for message in api.messages()] == ["complete", "streaming"]
    gate.open()
    until(lambda: api.messages()[-1]["state"] == "complete")
    assert api.bubbles() == [
        ("customer", "What did I buy?", "complete"),
        ("assistant", "One moment.\n\nOne order.", "complete"),
    ]
    assert api.http.get(api.path()).json()["status"] == "assistant"


def test_conversations_are_listed_newest_first_in_pages(api, monkeypatch):
    monkeypatch.setattr("chat.views.api.PAGE_SIZE", 2)
    made = [api.new_conversation() for _ in range(3)]
    first = api.http.get("/api/conversations/").json()
    second = api.http.get(first["next"]).json()
    assert [one["id"] for one in first["conversations"] + second["conversations"]] == made[::-1]
    assert second["next"] is None
    assert api.http.get("/api/conversations/?page=x").status_code == 400
