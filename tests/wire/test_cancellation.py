"""The table of when a reply is cancelled. Waits here show that something does not happen."""

import json
import socket
import time

import pytest

from chat.models import Message, ToolCall
from chat.simulator import Gate, HttpError, Reply, Text, ToolUse
from chat.turns import hub, presence, runner
from tests.support.clients import read_until, text_of
from tests.support.waiting import reached, until

GRACE = 0.3


@pytest.fixture
def gate(claude):
    """Holds a reply after its first word."""
    gate = Gate()
    claude.script(Reply(Text("So far ", gate, "and the rest.")))
    return gate


@pytest.fixture
def short_grace(settings):
    settings.CHAT_GRACE_SECONDS = GRACE


@pytest.fixture(autouse=True)
def _no_rescue_by_a_slower_mechanism(settings, monkeypatch):
    settings.CHAT_GRACE_SECONDS = 600
    monkeypatch.setattr("chat.turns.housekeeping.SAVE_SECONDS", 600)


def assert_cut_off(api, claude, kept="So far "):
    until(lambda: claude.calls[-1].cut_off)
    until(lambda: not runner.runs)
    assert api.bubbles()[-1] == ("assistant", kept, "stopped")


def assert_runs_to_the_end(api, gate, watchers=0):
    until(lambda: sum(map(len, list(hub.by_conversation.values()))) == watchers)
    until(lambda: not presence.countdowns)
    time.sleep(0.15)
    gate.open()
    until(lambda: not runner.runs)
    assert api.bubbles()[-1] == ("assistant", "So far and the rest.", "complete")


def start_on_page(api, transport="socket"):
    page = api.page(transport)
    page.send("Hello")
    page.wait_for("So far")
    return page


def test_a_client_that_leaves_after_3_of_27_deltas_cancels_the_models_stream(api, claude):
    claude.script(Reply(Text(*[f"w{n} " for n in range(27)]), pace=0.2))
    with api.stream() as events:
        read_until(events, "w2 ")
    until(lambda: claude.calls[0].cut_off)
    assert claude.calls[0].deltas_sent < 27
    until(lambda: not runner.runs)
    assert api.messages()[-1]["text"].startswith("w0 w1 w2 ")


@pytest.mark.parametrize("query", ["", "?stream=json"])
@pytest.mark.parametrize("at_once", [True, False])
def test_every_waiting_form_cancels_when_its_connection_closes(api, claude, gate, query, at_once):
    body = json.dumps({"text": "Hello"})
    request = (
        f"POST {api.path('messages/')}{query} HTTP/1.1\r\nHost: 127.0.0.1\r\nX-CSRFToken: {api.csrf}\r\n"
        f"Cookie: csrftoken={api.csrf}; sessionid={api.cookies['sessionid']}\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    )
    with socket.create_connection(("127.0.0.1", int(api.url.rsplit(":")[-1]))) as connection:
        connection.sendall(request.encode())
        until(lambda: Message.objects.exists()) if at_once else reached(gate)
    until(lambda: api.messages()[-1]["state"] == "stopped")
    until(lambda: claude.open_streams == 0)


def test_a_closed_request_does_not_cancel_for_another_follower(api, gate):
    with api.stream() as events:
        read_until(events, "So far")
        api.page().wait_for("So far")
    assert_runs_to_the_end(api, gate, watchers=1)


def test_stop_closes_the_call_and_keeps_the_text(api, claude, gate):
    with api.stream() as events:
        seen = read_until(events, "So far")
        api.stop()
        seen += events
    assert (text_of(seen), seen[-1].data["state"]) == ("So far ", "stopped")
    assert_cut_off(api, claude)


def test_stop_works_from_another_tab(api, claude, gate, transport):
    first = start_on_page(api)
    api.page(transport).act({"action": "stop"})
    first.wait_for("This reply was stopped.")
    assert_cut_off(api, claude)


def test_stop_works_before_the_first_token(api, claude):
    claude.script(Reply("Never", delay=600))
    api.send_async()
    until(lambda: claude.calls)
    api.stop()
    assert_cut_off(api, claude, kept="")


def test_stop_works_during_a_retry_wait(api, claude):
    claude.script(HttpError(429, retry_after=25))
    with api.stream() as events:
        assert next(events).data == {"label": "The assistant is busy. Trying again…"}
        api.stop()
        assert next(events).data["state"] == "stopped"
    assert len(claude.calls) == 1


def test_stop_works_during_a_tool_and_the_next_turn_is_valid(api, claude, stuck_tool):
    claude.script(
        Reply(ToolUse("list_orders", {}), ToolUse("get_order", {"order_id": "1042"})), Reply("Fine.")
    )
    with api.stream() as events:
        assert stuck_tool.entered.wait(20)
        api.stop()
        assert list(events)[-1].data["state"] == "stopped"
    assert list(ToolCall.objects.order_by("pk").values_list("outcome", flat=True)) == ["ok", "interrupted"]
    assert api.ask()["answer"] == "Fine."


def test_stop_drops_the_queued_turn_and_keeps_its_message(api, claude, gate):
    api.send_async("First")
    reached(gate)
    with api.stream("Second") as events:
        api.stop()
        assert [(event.name, event.data["state"]) for event in events] == [("done", "stopped")]
    until(lambda: not runner.runs)
    assert (api.bubbles()[-1], len(claude.calls)) == (("customer", "Second", "complete"), 1)


def test_closing_the_last_tab_cancels(api, claude, gate, transport):
    start_on_page(api, transport).close_tab()
    assert_cut_off(api, claude)


def test_a_closed_tab_cancels_even_while_its_socket_lingers(api, claude, gate):
    start_on_page(api).report("unloaded")
    assert_cut_off(api, claude)


def test_closing_one_of_two_tabs_does_not_cancel(api, gate, short_grace):
    second = api.page()
    start_on_page(api).close_tab()
    assert_runs_to_the_end(api, gate, watchers=1)
    second.wait_for("and the rest.")


def test_closing_a_tab_opened_in_mid_reply_and_then_the_first_cancels(api, claude, gate):
    first = start_on_page(api)
    api.http.get(f"/c/{api.id}/")
    second = api.page()
    second.wait_for("So far")
    second.close_tab()
    first.close_tab()
    assert_cut_off(api, claude)


@pytest.mark.parametrize("destination", ["/c/{}/", "/"])
def test_a_reload_or_a_move_within_the_app_runs_to_the_end(api, gate, short_grace, destination):
    page = start_on_page(api)
    api.http.get(destination.format(api.id))
    page.close_tab()
    assert_runs_to_the_end(api, gate)


def test_closing_the_tab_after_a_move_cancels_the_reply_left_behind(api, claude, gate):
    page, left_behind = start_on_page(api), api.id
    api.http.get("/")
    page.close_tab()
    api.new_conversation()
    elsewhere = api.page()
    until(lambda: not Message.objects.last().turn.page_requested)
    elsewhere.close_tab()
    api.id = left_behind
    assert_cut_off(api, claude)


def test_a_hidden_tab_that_loses_its_socket_runs_to_the_end(api, gate, short_grace):
    page = start_on_page(api)
    page.report("hidden")
    page.drop()
    assert_runs_to_the_end(api, gate)


def test_respond_async_runs_to_the_end_even_if_a_tab_closes(api, gate, short_grace):
    page = api.page()
    api.send_async()
    page.wait_for("So far")
    page.close_tab()
    assert_runs_to_the_end(api, gate)


def test_a_dropped_page_cancels_after_the_grace_period(api, claude, gate, short_grace, transport):
    page = start_on_page(api, transport)
    left = time.monotonic()
    page.drop()
    assert_cut_off(api, claude)
    assert claude.calls[0].ended_at - left >= GRACE - 0.01


def test_the_last_events_follower_leaving_cancels_after_the_grace_period(api, claude, gate, short_grace):
    api.send_async()
    with api.follow() as events:
        read_until(events, "So far")
        left = time.monotonic()
    assert_cut_off(api, claude)
    assert claude.calls[0].ended_at - left >= GRACE - 0.01


def test_somebody_who_returns_in_time_gets_the_whole_reply(api, gate):
    start_on_page(api).drop()
    until(lambda: presence.countdowns)
    api.page().wait_for("So far")
    assert_runs_to_the_end(api, gate, watchers=1)


def test_each_tab_that_drops_gets_the_whole_grace_period(api, claude, gate, settings):
    settings.CHAT_GRACE_SECONDS = 0.6
    first, second = start_on_page(api), api.page()
    second.wait_for("So far")
    first.drop()
    time.sleep(0.3)
    left = time.monotonic()
    second.drop()
    assert_cut_off(api, claude)
    assert claude.calls[0].ended_at - left >= 0.59


def test_a_closed_request_and_a_closed_tab_are_acted_on_within_a_second(api, gate, server, monkeypatch):
    monkeypatch.setattr(presence, "_time_is_up", lambda departure: None)
    with api.stream() as events:
        read_until(events, "So far")
    api.page().report("unloaded")
    (pending,) = presence.countdowns.values()
    until(lambda: len(pending) == 2)
    assert all(timer.when() - server.loop.time() < 0.5 for timer in pending.values())


def test_a_follower_of_one_turn_does_not_keep_another_alive(api, claude, gate):
    with api.stream("First") as first:
        read_until(first, "So far")
        with api.stream("Second"):
            pass
        until(lambda: Message.objects.get(text="Second").turn.state == "finished")
        gate.open()
        assert list(first)[-1].data["state"] == "complete"
    assert len(claude.calls) == 1


def test_a_page_request_does_not_keep_a_scripts_reply_alive(api, claude, gate):
    with api.stream() as events:
        read_until(events, "So far")
        api.http.get("/")
    assert_cut_off(api, claude)


def test_a_message_whose_turn_was_dropped_can_be_tried_again(api, claude, gate):
    api.send_async("First")
    reached(gate)
    api.send_async("Second")
    assert api.http.post(api.path("retry/")).status_code == 409
    api.stop()
    until(lambda: not runner.runs)
    claude.script(Reply("To the second."))
    assert api.http.post(api.path("retry/")).json()["answer"] == "To the second."
