"""Erasure in the middle of a reply, a tool or a side call."""

import logging
import threading

import pytest
from django.db.models import Sum

from chat import access, background, limits
from chat.models import Conversation, Message, ModelCall, ToolCall
from chat.privacy import erasure, scrubbing
from chat.privacy.subjects import Subject
from chat.simulator import ErrorEvent, Gate, Reply, Text, ToolUse
from chat.tools import registry
from chat.turns import runner
from tests.privacy.planting import SAID, tables_holding
from tests.support.waiting import PATIENCE, reached, until


@pytest.fixture(autouse=True)
def _nothing_crashes(caplog, monkeypatch):
    monkeypatch.setattr("chat.turns.housekeeping.SAVE_SECONDS", 0.05)
    yield
    assert [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR] == []


def assert_only_spend_remains():
    scrubbing.scrub()
    assert tables_holding(SAID) == set()
    assert round(ModelCall.objects.aggregate(all=Sum("cost"))["all"], 8) == limits.shop_spend() > 0


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_running_reply_stops_and_is_booked_once(
    api, script_for, dana, omar, claude, monkeypatch, elsewhere
):
    if elsewhere:
        # As from a command, which cannot tell the server.
        monkeypatch.setattr("chat.bus.publish_on_commit", lambda *news, **fields: None)
    hers, his, other = Gate(), Gate(), script_for(omar)
    claude.script(Reply(Text(SAID, hers, "more")), Reply(Text("Yours ", his, "is fine.")))
    api.send_async(SAID)
    until(lambda: Message.objects.filter(role="assistant", text=SAID).exists())
    api.send_async(f"{SAID} again")
    other.send_async()
    reached(his)
    erasure.erase(Subject.of(dana))
    until(lambda: len(runner.runs) == 1)
    his.open()
    until(lambda: not runner.runs)
    assert other.bubbles()[-1] == ("assistant", "Yours is fine.", "complete")
    erased = ModelCall.objects.get(conversation=None)
    assert (erased.error, erased.output_tokens > 0, len(claude.calls)) == ("erased", True, 2)
    assert_only_spend_remains()


def test_a_tool_that_outlives_its_conversation_writes_nothing(api, claude, monkeypatch):
    entered, released, done = threading.Event(), threading.Event(), threading.Event()

    def slow(*arguments, **named):
        entered.set()
        released.wait(PATIENCE)
        try:
            return run(*arguments, **named)
        finally:
            done.set()

    tool = registry.tools()["request_person"]
    run = tool.run
    monkeypatch.setitem(vars(tool), "run", slow)
    claude.script(Reply(ToolUse("request_person", {"reason": SAID})))
    api.send_async(SAID)
    assert entered.wait(PATIENCE)
    Conversation.objects.all().delete()
    released.set()
    assert done.wait(PATIENCE)
    until(lambda: not runner.runs)
    assert not Conversation.objects.exists()
    assert ToolCall.objects.values_list("name", "outcome").get() == ("request_person", "interrupted")
    assert_only_spend_remains()


def test_a_title_does_not_come_back_to_a_chat_begun_anew(server, script_for, dana, claude, settings):
    settings.CHAT_SIDE_MODEL = "claude-haiku-5-5"
    api, gate = script_for(dana), Gate()
    api.id = access.new_conversation_id(dana)
    claude.script_side(Reply(gate, f'{{"title": "{SAID}", "topic": "other"}}'))
    api.ask(SAID)
    reached(gate)
    Conversation.objects.all().delete()
    Conversation.objects.create(pk=api.id, customer=dana, title="Fresh")
    gate.open()
    until(lambda: not any("label" in repr(task) for task in list(background.tasks)))
    assert ModelCall.objects.get(purpose="title").conversation is None
    assert_only_spend_remains()


def test_a_summary_that_fails_after_the_erasure_keeps_no_error_text(api, dana, claude, settings):
    # With a topic, no title call can take the summary's script.
    api.id = Conversation.objects.create(customer=dana, topic="other").pk
    api.ask(SAID)
    settings.CHAT_SIDE_MODEL, gate = "claude-haiku-5-5", Gate()
    claude.script_side(Reply("{", gate, fault=ErrorEvent(message=SAID)))
    api.http.post(api.path("handoff/"))
    reached(gate)
    erasure.erase(Subject.of(dana))
    gate.open()
    assert until(ModelCall.objects.filter(purpose="summary").first).error == "erased"
    assert_only_spend_remains()
