import math
import random
from collections import Counter
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat import limits
from chat.models import (
    Controls,
    Conversation,
    Feedback,
    LedgerDay,
    ModelCall,
    OrderImport,
    Rollup,
    RollupDay,
    ToolCall,
)
from chat.privacy import erasure, retention
from chat.privacy.subjects import Subject
from chat.stats import rollup, sources, timings
from tests.support.cast import make_user

URL = "/admin/chat/dashboard/"


@pytest.fixture(autouse=True)
def _noon(monkeypatch):
    """No test runs across midnight."""
    noon = timezone.now().replace(hour=12)
    monkeypatch.setattr("django.utils.timezone.now", lambda: noon)


@pytest.fixture
def look(client, sam):
    client.force_login(sam)

    def panels(days=30):
        return {
            panel.title: (panel.figure, {mark["label"]: mark["text"] for mark in panel.chart.marks})
            for panel in client.get(URL, {"days": days}).context["panels"]
        }

    return panels


def chat(customer, outcome="ok", model="sonnet", first_token=500, call=None, **ago):
    at = timezone.now() - timedelta(**ago)
    conversation = Conversation.objects.create(
        customer=customer, title="secret", topic="payment", created_at=at, updated_at=at
    )
    turn = conversation.turns.create(state="finished")
    made = {"conversation": conversation, "turn": turn, "round": 1, "started_at": at}
    ToolCall.objects.create(**made, customer=customer, name="secret", result="secret", outcome=outcome)
    ModelCall.objects.create(
        **made,
        **(call or {}),
        number=1,
        model=model,
        first_token_ms=first_token,
        duration_ms=first_token * 4,
        input_tokens=10,
        cache_creation_input_tokens=15,
        cache_read_input_tokens=75,
    )
    return conversation


def roll_up():
    while rollup.advance():
        pass


def test_the_numbers_are_the_same_before_during_and_after_rolling_up(look, dana, monkeypatch):
    monkeypatch.setattr(rollup, "BATCH", 1)
    chat(dana, days=30)
    chat(dana, "error", "haiku", 200, days=29)
    chat(dana, first_token=9000, call={"purpose": "title"}, days=1)
    chat(dana, first_token=9000, call={"error": "overloaded"}, days=1)
    chat(dana, "not_yours", first_token=1000, hours=1)
    reply = chat(dana).messages.create(role="assistant")
    Feedback.objects.create(message=reply, rating="up")
    LedgerDay.objects.create(account="shop", day=limits.today(), spent=250_000_000)

    seen = look()
    assert (seen["Conversations"][0], look(1)["Conversations"][0]) == ("5", "2")
    assert list(seen["Conversations"][1].values()) == ["1", *["0"] * 27, "2", "2"]
    assert seen["Tool outcomes"][1] == {
        "OK": "3 (60.0%)",
        "Error": "1 (20.0%)",
        "Someone else's order": "1 (20.0%)",
    }
    assert seen["Time to first token"][1] == {
        "haiku p50": "0.20 s",
        "haiku p95": "0.20 s",
        "sonnet p50": "0.49 s",
        "sonnet p95": "1.00 s",
    }
    assert seen["Total time"][1]["sonnet p50"] == "2.0 s"
    assert seen["Topics"][1] == {"Payment": "5 (100.0%)"}
    assert [seen[title][0] for title in ("Cache hit rate", "Feedback", "Spend")] == [
        "75.0%",
        "100.0%",
        "US$2.50",
    ]
    while rollup.advance():
        assert look() == seen
    assert Rollup.objects.count() == 3


def test_rollups_hold_no_text_and_outlive_erasure(look, dana):
    chat(dana, days=2)
    roll_up()
    seen = look()
    dana.delete()
    ToolCall.objects.all().delete()
    ModelCall.objects.all().delete()
    assert look() == seen | {"Topics": ("0", {})}
    assert "secret" not in str(list(RollupDay.objects.values()))


DELETIONS = {
    "erasure": lambda user: erasure.erase(Subject.of(user)),
    "retention": lambda user: retention.apply(1),
    "account": lambda user: user.delete(),
    "conversations": lambda user: user.chat_conversations.all().delete(),
}


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("way", DELETIONS)
def test_deleting_lowers_no_total_whether_or_not_it_was_counted(look, dana, omar, way, counted):
    for customer, ago in [
        (dana, {"days": 3}),
        (omar, {"days": 2}),
        (dana, {"days": 2}),
        (dana, {"seconds": 9}),
    ]:
        conversation = chat(customer, **ago)
        at = conversation.created_at
        conversation.cases.create(
            opened_by="customer", opened_at=at, claimed_at=at + timedelta(seconds=5), outcome="resolved"
        )
    LedgerDay.objects.create(account="shop", day=limits.today(), spent=250_000_000)
    if counted:
        roll_up()
    seen = look() | {"Topics": None}
    DELETIONS[way](dana)
    assert look() | {"Topics": None} == seen
    roll_up()
    assert look() | {"Topics": None} == seen


def test_a_conversation_deleted_while_its_batch_is_counted_counts_once(look, dana, omar, monkeypatch):
    chat(dana, days=2)
    chat(omar, days=1)
    count = sources.Source.count

    def overtaken(source, rows):
        monkeypatch.setattr(sources.Source, "count", count)
        days = count(source, rows)
        dana.delete()
        return days

    monkeypatch.setattr(sources.Source, "count", overtaken)
    roll_up()
    assert look()["Conversations"][0] == "2"


def test_a_call_left_running_by_a_crash_is_counted_as_it_ends(look, dana):
    turns = chat(dana, "running", days=2).turns
    turns.update(state="running", lease_until=timezone.now())
    roll_up()
    ToolCall.objects.update(outcome="interrupted")
    turns.update(state="finished", lease_until=None)
    roll_up()
    assert look()["Tool outcomes"][1] == {"Interrupted": "1 (100.0%)"}


def test_two_processes_count_a_batch_once(look, dana, monkeypatch):
    chat(dana, days=2)
    count = sources.Source.count

    def overtaken(source, rows):
        monkeypatch.setattr(sources.Source, "count", count)
        roll_up()
        return count(source, rows)

    monkeypatch.setattr(sources.Source, "count", overtaken)
    roll_up()
    assert look()["Conversations"][0] == "1"


def test_percentiles_are_within_two_percent():
    generator = random.Random(1)
    for size in (1, 2, 20, 1000):
        times = sorted(round(generator.lognormvariate(7, 1)) for _ in range(size))
        for rank in (50, 95):
            estimate = timings.percentile(Counter(map(timings.bucket, times)), rank)
            assert estimate == pytest.approx(times[math.ceil(size * rank / 100) - 1], rel=0.02)


def test_queries_do_not_grow_with_rows(look, dana):
    counts = []
    for days in ([1], range(1, 12)):
        for day in days:
            chat(dana, model=f"model-{day}", days=day)
        roll_up()
        with CaptureQueriesContext(connection) as queries:
            look()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_it_needs_its_own_permission_and_is_linked_from_the_front_page(client, db):
    agent = make_user("agent", is_staff=True)
    client.force_login(agent)
    assert client.get(URL).status_code == 403
    assert URL not in client.get("/admin/").text
    agent.user_permissions.add(Permission.objects.get(codename="view_dashboard"))
    assert URL in client.get("/admin/").text
    assert "Nothing in this period" in client.get(URL, {"days": "nonsense"}).text


def test_it_warns_of_stale_orders_and_shows_a_raised_budget(client, sam, settings):
    client.force_login(sam)
    assert "no order data yet" in client.get(URL).text
    OrderImport.objects.create(finished_at=timezone.now() - timedelta(hours=27))
    assert "is stale" in client.get(URL).text
    settings.CHAT_ORDERS_STALE_HOURS = "48"
    Controls.objects.create(pk=1, budget=250, budget_day=limits.today())
    page = client.get(URL).text
    assert "is stale" not in page
    assert "today US$0.00 of US$250.00" in page


def test_handoffs_count_once_a_conversation_and_waits_once_they_end(look, dana, monkeypatch):
    monkeypatch.setattr(rollup, "BATCH", 1)

    def case(conversation, opened_by="customer", waited=None, outcome="resolved"):
        at = conversation.created_at
        claimed_at = None if waited is None else at + timedelta(seconds=waited)
        return conversation.cases.create(
            opened_by=opened_by, opened_at=at, claimed_at=claimed_at, outcome=outcome
        )

    case(chat(dana, days=40), waited=9000)
    slow, twice, stepped_in, _ = (chat(dana, days=2) for _ in range(4))
    waiting = case(slow, outcome="")
    case(twice, outcome="withdrawn"), case(twice, "assistant", waited=10), case(twice, waited=20)
    case(stepped_in, "staff", waited=0)
    seen = look()
    assert seen["Handoff rate"][0] == "50.0%"
    assert seen["Waiting time"] == ("10 s", {"Median": "10 s", "p95": "20 s", "Longest": "20 s"})
    while rollup.advance():
        assert look() == seen
    waiting.claimed_at = timezone.now()
    waiting.save()
    assert look()["Waiting time"][1]["Longest"] in ("1 d 23 h", "2 d")
