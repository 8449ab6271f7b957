"""Random interleavings of all that customers, staff, the model and the server can do.

The seed fixes the customer's steps and the model's answers; their timing is the machine's. For a long run:

    INTERLEAVING_TURNS=2500 INTERLEAVING_SEEDS=1,2,3,4 pytest -s tests/engine/test_interleaving.py
"""

import json
import logging
import os
import re
from collections import Counter
from random import Random

import pytest

from chat import background
from chat.models import Conversation, Message, ToolCall, Turn
from chat.rendering.bubbles import render_bubbles
from chat.turns import housekeeping, hub, presence, runner
from tests.engine.interleaving.model import any_answer
from tests.engine.interleaving.visit import NOTE, Visit
from tests.support.requests import dialogue
from tests.support.waiting import until

TURNS = int(os.environ.get("INTERLEAVING_TURNS", "40"))
SEEDS = os.environ.get("INTERLEAVING_SEEDS", "1").split(",")


@pytest.fixture(autouse=True)
def _fast_forward(monkeypatch, settings, quick_retries):
    monkeypatch.setattr("chat.claude.pacing.FRAME_SECONDS", 0.002)
    monkeypatch.setattr("chat.turns.housekeeping.SAVE_SECONDS", 0.06)
    monkeypatch.setattr("chat.turns.housekeeping.FEED_LINGER_SECONDS", 0.05)
    monkeypatch.setattr("chat.turns.presence.SETTLING_SECONDS", 0.005)
    # Without keep-alives, a stream that waits for ever times out.
    monkeypatch.setattr("chat.views.streams.KEEP_ALIVE_SECONDS", 600)
    settings.CHAT_GRACE_SECONDS = 0.03
    settings.CHAT_STALL_SECONDS = 0.25
    settings.CHAT_MAX_TOOL_ROUNDS = 3
    settings.CHAT_MAX_CONNECTIONS = 100
    settings.CHAT_MESSAGES_PER_MINUTE = 10**6
    settings.CHAT_CUSTOMER_DAILY_BUDGET = settings.CHAT_SHOP_DAILY_BUDGET = 10**6
    monkeypatch.setattr("chat.turns.queue.MAX_WAITING_MESSAGES", 100)
    monkeypatch.setattr("chat.cases.MAX_CASES_PER_HOUR", 10**6)


@pytest.fixture
def overlaps(monkeypatch):
    """Turns that began to answer while another was answering in the same conversation."""
    answering, found, answer = Counter(), [], runner.answer

    async def watched(reply):
        conversation_id = reply.job.conversation.pk
        if answering[conversation_id]:
            found.append(reply.job.turn.pk)
        answering[conversation_id] += 1
        try:
            return await answer(reply)
        finally:
            answering[conversation_id] -= 1

    monkeypatch.setattr(runner, "answer", watched)
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_no_interleaving_loses_doubles_or_spoils_anything(
    seed, server, claude, script_for, dana, sam, overlaps, caplog
):
    counts = Counter()
    while counts["turns"] < TURNS:
        name = f"{seed}/{counts['conversations']}"
        model = Random(f"model {name}")
        claude.always(lambda request, model=model: any_answer(model))
        visit = Visit(Random(f"customer {name}"), server, script_for(dana), sam, counts)
        seen = visit.play()
        until(lambda: not Turn.objects.unfinished().exists())

        conversation = Conversation.objects.get(pk=visit.api.id)
        assert claude.rejections == []
        assert overlaps == []
        assert_each_message_is_stored_and_asked_once(visit, conversation, claude.calls)
        assert_watchers_saw_what_is_stored(visit, conversation, seen)
        assert_the_handoff_is_sound(visit, conversation, claude.calls)
        assert_named_orders_are_looked_up_once(conversation)
        visit.api.close()
        assert_nothing_is_left(claude)
        assert [
            record for record in caplog.records if record.levelno >= logging.ERROR and record.exc_info
        ] == []

        count(counts, conversation, claude.calls, seen, visit.pages)
        claude.reset()
        caplog.clear()
    assert counts["replies compared"] > 0
    print(f"\nSeed {seed}: {dict(sorted(counts.items()))}")


def assert_each_message_is_stored_and_asked_once(visit, conversation, calls):
    questions = conversation.messages.filter(role=Message.Role.CUSTOMER)
    assert sorted(questions.values_list("client_id", "text")) == sorted(visit.sent.items())

    asked = set()
    for call in calls:
        texts = [text for role, text in dialogue(call) if role == "user"]
        assert len(texts) == len(set(texts))
        asked.update(texts)
    for turn in conversation.turns.prefetch_related("messages"):
        replies = [message for message in turn.messages.all() if message.role == Message.Role.ASSISTANT]
        assert len(replies) == 1 or (turn.stop_requested and not replies)
        if replies and replies[0].state == Message.State.COMPLETE:
            assert {message.text for message in turn.messages.all() if message not in replies} <= asked


def assert_watchers_saw_what_is_stored(visit, conversation, seen):
    messages = list(conversation.messages.all())
    turn_of = {message.client_id: message.turn_id for message in messages}
    stored = {
        message.turn_id: (message.text, message.error_code or message.state)
        for message in messages
        if message.role == Message.Role.ASSISTANT
    }
    for one in seen:
        text, ending = stored.get(one.turn_id or turn_of[one.client_id], ("", "stopped"))
        assert one.ending == ending, one
        assert one.text in (text, None), one
    finals = [without_buttons(bubble.html) for bubble in render_bubbles(conversation.customer, messages)]
    for page in visit.pages:
        for final in finals:
            while final not in without_buttons(page.seen):
                page.read()
            assert without_buttons(page.seen).count(final) == 1


def assert_the_handoff_is_sound(visit, conversation, calls):
    from_staff = conversation.messages.filter(role=Message.Role.STAFF, in_history=True)
    assert [message.text for message in from_staff] == visit.staff_replies
    agents = [case.agent for case in conversation.cases.open()]
    assert agents == {"waiting": [None], "with_staff": [visit.agent]}.get(conversation.status, [])
    shown = [*(json.dumps(call.body) for call in calls), *(page.seen for page in visit.pages)]
    assert not [text for text in shown if NOTE in text]


def assert_named_orders_are_looked_up_once(conversation):
    for message in conversation.messages.filter(role=Message.Role.CUSTOMER):
        looked_up = re.findall(r"<order_lookup order_id=(\S+?)>", json.dumps(message.content))
        assert len(looked_up) == len({number.replace("-", "") for number in looked_up})
    for turn in conversation.turns.filter(messages__role="assistant", messages__state="complete"):
        if turn.messages.filter(role=Message.Role.CUSTOMER, text__contains="1042").exists():
            assert ToolCall.objects.filter(turn=turn, prefetch=True, outcome="ok").count() == 1


def without_buttons(html):
    """A page that is already open is not sent a bubble again just because its "Try again" was used."""
    return re.sub(r" ?<button.*?</button>", "", html)


def assert_nothing_is_left(claude):
    until(lambda: not (hub.by_conversation or hub.by_customer or presence.countdowns))
    until(lambda: not (runner.runs or hub.feeds))
    until(lambda: background.tasks <= set(housekeeping._chores))
    until(lambda: claude.open_streams == 0)
    assert not Message.objects.filter(state=Message.State.STREAMING).exists()
    assert not ToolCall.objects.filter(outcome=ToolCall.Outcome.RUNNING).exists()


def count(counts, conversation, calls, seen, pages):
    replies = conversation.messages.filter(role=Message.Role.ASSISTANT)
    counts.update(f"ended {reply.error_code or reply.state}" for reply in replies)
    counts.update(
        {
            "conversations": 1,
            "conversations trimmed": int(conversation.history_start > 0),
            "turns": len(replies),
            "turns dropped": conversation.turns.count() - len(replies),
            "model calls": len(calls),
            "tool calls": conversation.tool_calls.count(),
            "prefetches": conversation.tool_calls.filter(prefetch=True).count(),
            "cases": conversation.cases.count(),
            "replies compared": len(seen),
            "replies resumed": sum(one.resumed for one in seen),
            "pages compared": len(pages),
        }
    )
