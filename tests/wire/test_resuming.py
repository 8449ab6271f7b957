import pytest

from chat.models import Turn
from chat.simulator import Gate, Reply, Text, ToolUse
from chat.turns import hub, runner
from tests.support.clients import read_until, text_of
from tests.support.requests import dialogue
from tests.support.waiting import reached, until


def test_a_reload_in_mid_reply_shows_the_text_from_its_start_with_one_call(api, claude, transport):
    gate = Gate()
    claude.script(
        Reply(ToolUse("get_order", {"order_id": "1042"})), Reply(Text("The start ", gate, "the end."))
    )
    first = api.page(transport)
    first.send("Hello")
    first.wait_for("The start")
    api.http.get(f"/c/{api.id}/")
    first.close_tab()
    second = api.page(transport)
    second.wait_for("The start")
    second.wait_for("1Z999AA10123456784")
    gate.open()
    second.wait_for("The start the end.")
    assert len(claude.calls) == 2


def test_a_dropped_stream_resumes_with_nothing_missing_or_repeated(api, claude):
    gates = Gate(), Gate()
    claude.script(Reply(Text("One ", gates[0], "two ", gates[1], "three.")))
    api.send_async()
    with api.follow() as events:
        seen = read_until(events, "One")
    gates[0].open()
    reached(gates[1])
    with api.follow(seen[-1].id) as events:
        gates[1].open()
        seen += events
    assert [int(event.id.split(":")[1]) for event in seen] == list(range(1, len(seen) + 1))
    assert (text_of(seen), seen[-1].name) == ("One two three.", "done")


@pytest.fixture
def forgotten(api, claude):
    """The events of a reply that this process no longer holds, as after a restart."""
    claude.script(Reply("Looking.", ToolUse("list_orders", {})), Reply("Found it."))
    events = api.events()
    hub.feeds.clear()
    return events


def test_a_resume_that_cannot_be_replayed_gets_a_reset(api, forgotten):
    with api.follow(forgotten[0].id) as events:
        reset, done = events
    assert (reset.name, reset.data["text"]) == ("reset", "Looking.\n\nFound it.")
    assert done.data == forgotten[-1].data
    for last in (done, forgotten[-1]):
        with api.follow(last.id) as events:
            assert list(events) == []


@pytest.mark.parametrize("last_event_id", [None, "nonsense", "999999:1"])
def test_an_old_reply_is_rebuilt_from_its_start(api, forgotten, last_event_id):
    with api.follow(last_event_id) as events:
        seen = list(events)
    assert [event.name for event in seen] == ["tool", "delta", "done"]
    assert text_of(seen) == text_of(forgotten)


def test_a_follower_that_has_one_reply_goes_on_to_the_next(api, claude):
    claude.script(Reply("First."), Reply("Second."))
    first = api.events()
    api.ask()
    with api.follow(first[-1].id) as events:
        assert text_of(events) == "Second."


def test_two_tabs_show_the_same_thing(api, claude):
    claude.script(Reply("The same for both."))
    tabs = api.page("socket"), api.page("stream")
    tabs[0].send("One question")
    for tab in tabs:
        tab.wait_for('data-state="complete"')
        assert "One question" in tab.seen
        assert "The same for both." in tab.seen


def test_a_page_that_was_away_gets_only_what_it_lacks(api, claude):
    claude.script(Reply("Old answer."), Reply("New answer."))
    api.ask("Old question")
    cursor = api.messages()[-1]["id"]
    api.ask("New question")
    page = api.page(after=cursor)
    page.wait_for("New answer.")
    assert "New question" in page.seen
    assert "Old answer" not in page.seen


def test_messages_sent_during_a_reply_are_stored_at_once_and_answered_together(api, claude):
    gate = Gate()
    claude.script(Reply(gate, ToolUse("list_orders", {})), Reply("To the first."), Reply("To both."))
    api.send_async("First")
    reached(gate)
    with api.stream("Second") as second, api.stream("Third") as third:
        assert [message["text"] for message in api.messages()] == ["First", "", "Second", "Third"]
        assert len(claude.calls) == 1
        gate.open()
        assert text_of(second) == text_of(third) == "To both."
    assert claude.calls[2].started_at >= claude.calls[1].ended_at
    assert [text for _, text in dialogue(claude.calls[1])] == ["First"]
    assert [text for _, text in dialogue(claude.calls[2])] == ["First", "To the first.", "Second", "Third"]


def test_a_repeated_client_id_makes_one_message(api, claude):
    gate = Gate()
    claude.script(Reply(gate, "Once."))
    with api.stream("Hello", client_id="k") as first, api.stream("Hello", client_id="k") as second:
        gate.open()
        assert text_of(first) == text_of(second) == "Once."
    hub.feeds.clear()
    assert api.ask("Hello", client_id="k")["answer"] == "Once."
    assert api.page().send("Hello", client_id="k") == {"client_id": "k"}
    assert (len(api.messages()), len(claude.calls)) == (2, 1)


def test_feeds_are_let_go(api, server, monkeypatch):
    from chat.turns import housekeeping

    monkeypatch.setattr(housekeeping, "FEED_LINGER_SECONDS", 0)
    api.ask()
    until(lambda: not runner.runs and not hub.by_conversation and not hub.by_customer)
    server.run(housekeeping.recover_neglected())
    assert hub.feeds == {}


def test_a_stop_that_an_earlier_test_left_behind_reaches_no_new_turn(api, server):
    api.ask()
    server.loop.call_soon_threadsafe(runner._stop, [Turn.objects.get().pk + 1], [])
    server.reset()
    assert api.ask()["state"] == "complete"
