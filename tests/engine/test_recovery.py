"""Saving in batches, leases, and the faults that random interleavings have shown."""

from uuid import UUID

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.models import Conversation, Message, ModelCall, ToolCall, Turn
from chat.simulator import ErrorEvent, Gate, Reply, Text, Thinking, ToolUse
from chat.turns import housekeeping, runner, saving
from tests.support.clients import read_until, text_of
from tests.support.requests import dialogue
from tests.support.server import expire_leases
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def _save_only_when_asked(monkeypatch):
    monkeypatch.setattr(housekeeping, "SAVE_SECONDS", 600)


def test_partial_text_is_saved_in_as_many_queries_for_many_turns_as_for_one(api, claude):
    claude.always(Reply(Text("So far ", Gate())))

    def queries_to_save(turns):
        while len(runner.runs) < turns:
            api.new_conversation()
            api.send_async()
        until(lambda: all(run.reply.feed.text for run in runner.runs.values()))
        with CaptureQueriesContext(connection) as queries:
            saving.save_progress([run.reply.snapshot() for run in runner.runs.values()])
        assert Message.objects.filter(text="So far ", state="streaming").count() == turns
        return len(queries)

    assert queries_to_save(1) == queries_to_save(12)


def test_a_turn_whose_lease_still_runs_is_left_to_its_process(api, claude):
    claude.script(Reply(Gate()))
    api.send_async()
    assert saving.neglected_conversations(running_here=[]) == set()
    saving.recover(api.id)
    assert Turn.objects.get().state == "running"


@pytest.mark.parametrize("goes_on_to", ["save", "finish", "use a tool"])
def test_a_process_that_lost_its_lease_writes_nothing(api, claude, server, goes_on_to):
    def stored():
        return [list(model.objects.values()) for model in (Turn, Message, ModelCall, ToolCall)]

    unsaved, rest = Gate(), Gate()
    tools = [ToolUse("get_order", {"order_id": "A-1042"})] if goes_on_to == "use a tool" else []
    claude.script(Reply(Text("Saved ", unsaved, "unsaved ", rest), *tools))
    with api.stream() as events:
        seen = read_until(events, "Saved ")
        server.run(housekeeping.save_running())
        unsaved.open()
        seen += read_until(events, "unsaved ")
        # What another process does when this one has been frozen for too long.
        expire_leases()
        saving.recover(api.id)
        before = stored()

        if goes_on_to == "save":
            server.run(housekeeping.save_running())
        else:
            rest.open()
        until(lambda: not runner.runs)
        assert stored() == before
        server.run(housekeeping.recover_neglected())
        seen += events
    assert (text_of(seen), seen[-1].data["code"]) == ("Saved ", "interrupted")


def test_a_process_that_lost_its_lease_does_not_trim_the_history(api, claude):
    gate = Gate()
    claude.script(Reply("Hi."), Reply(gate, fault=ErrorEvent("invalid_request_error", "prompt is too long")))
    api.ask()
    api.send_async()
    expire_leases()
    saving.recover(api.id)
    gate.open()
    until(lambda: not runner.runs)
    assert Conversation.objects.get().history_start == 0


@pytest.mark.parametrize("text", ["One\rline", "Half \ud83d", " "])
def test_a_paused_reply_that_cannot_go_back_unchanged_still_goes_on(api, claude, text):
    paused = Reply(Thinking("Hm."), "First.", Thinking("Hm."), Text(text), stop_reason="pause_turn")
    claude.script(paused, Reply(Thinking("So."), ToolUse("list_orders", {})), Reply("Done."))
    assert api.ask()["state"] == "complete"
    assert dialogue(claude.calls[2])[:2] == [("user", "Hello"), ("assistant", "First.")]


def test_a_call_that_never_ran_stays_out_of_the_history_even_with_the_id_of_one_that_did(api, claude):
    call = ToolUse("list_orders", {}, id="call_0")
    claude.script(Reply(call), Reply(call, stop_reason="max_tokens"), Reply("Fine."))
    assert api.ask()["state"] == "truncated"
    assert api.ask("And now?")["answer"] == "Fine."


def test_a_frame_for_a_socket_that_has_begun_to_close_is_dropped_quietly(api, server):
    api.page()
    [socket] = [protocol for protocol in server.daphne.connections if hasattr(protocol, "sendClose")]

    async def send_while_closing():
        socket.sendClose()
        await server.daphne.handle_reply(socket, {"type": "websocket.send", "text": "Too late"})
        return socket.state

    assert server.run(send_while_closing()) == socket.STATE_CLOSING


def test_after_waiting_for_the_database_a_process_lets_the_others_renew_first(
    api, claude, server, monkeypatch
):
    claude.script(Reply(Gate()))
    api.send_async()
    expire_leases()
    monkeypatch.setattr(housekeeping, "_recover_after", 0.0)
    monkeypatch.setattr(housekeeping, "OUTAGE_SECONDS", 0)
    monkeypatch.setattr(saving, "neglected_conversations", lambda running_here: {UUID(api.id)})
    server.run(housekeeping.recover_neglected())
    assert Turn.objects.get().state == "running"
