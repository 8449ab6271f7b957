import re
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat.admin import log, search
from chat.models import Conversation, Review, ToolCall
from tests.support.cast import make_user
from tests.support.staff import add_exchange, make_exchange, readings, transcript_path

TOOLS, CONVERSATIONS = "/admin/chat/toolcall/", "/admin/chat/conversation/"


@pytest.fixture(autouse=True)
def _signed_in(client, sam):
    client.force_login(sam)


def listed(client, path, **query):
    return list(client.get(path, query).context["cl"].result_list)


def test_tool_calls_are_filtered_by_tool_outcome_customer_and_date(client, dana, omar):
    make_exchange(dana, started_at=datetime(2026, 3, 1, 23, 59, 59, 5, tzinfo=UTC))
    make_exchange(dana, name="made_up", outcome="unknown_tool", started_at=datetime(2026, 3, 2, tzinfo=UTC))
    make_exchange(omar, outcome="not_yours")
    old, made_up, attempt = ToolCall.objects.order_by("pk")
    assert listed(client, TOOLS) == [attempt, made_up, old]
    assert listed(client, TOOLS, name="made_up") == [made_up]
    assert listed(client, TOOLS, outcome="not_yours") == [attempt]
    assert listed(client, TOOLS, customer=" Dana@Example.com") == [made_up, old]
    assert listed(client, TOOLS, customer="dana", name="get_order", outcome="ok") == [old]
    assert listed(client, TOOLS, customer="nobody") == []
    assert listed(client, TOOLS, to="2026-03-01") == [old]
    assert listed(client, TOOLS, **{"from": "2026-03-02", "to": "2026-03-02"}) == [made_up]
    page = client.get(TOOLS).text
    assert "?name=made_up" in page
    assert re.findall(r'class="tag alarm">([^<]*)', page) == ["Someone else&#x27;s order"]


def test_a_prefetch_is_told_from_a_call_that_the_model_asked_for(client, dana):
    make_exchange(dana, prefetch=True), make_exchange(dana)
    prefetched, asked = ToolCall.objects.order_by("pk")
    assert listed(client, TOOLS, prefetch="yes") == [prefetched]
    assert listed(client, TOOLS, prefetch="no") == [asked]
    assert client.get(TOOLS).text.count("Prefetch</span>") == 1


def test_a_result_too_deep_to_be_read_as_json_is_shown_as_text(client, dana):
    reply = make_exchange(dana, result="[" * 5000)
    assert "[" * 5000 in client.get(transcript_path(reply.conversation_id)).text


@pytest.mark.parametrize(
    "query", [{"to": "soon"}, {"to": "9999-12-31"}, {"customer": "a\0"}, {"conversation": "7"}], ids=str
)
def test_a_filter_that_is_not_valid_says_so_and_exports_nothing(client, dana, query):
    make_exchange(dana)
    response = client.get(TOOLS, query)
    assert not response.context["cl"].result_list
    assert 'class="error-text"' in response.text
    assert client.get(f"{TOOLS}export.csv", query).status_code == 400


def test_the_address_cannot_probe_results_or_choose_a_slow_order(client, dana):
    assert client.get(TOOLS, {"result__contains": "van"}).status_code == 400
    assert client.get(TOOLS, {"o": "6"}).context["cl"].queryset.query.order_by == ("-started_at", "-pk")


def test_a_list_that_is_cut_short_says_so(client, dana, monkeypatch):
    monkeypatch.setattr(log.Capped, "limit", 2)
    make_exchange(dana)
    assert "The list ends" not in client.get(TOOLS).text
    make_exchange(dana), make_exchange(dana)
    assert "The list ends after 2 rows" in client.get(TOOLS).text


def test_a_long_list_has_pages(client, dana, monkeypatch):
    monkeypatch.setattr(log.Log, "list_per_page", 1)
    older, _ = make_exchange(dana), make_exchange(dana)
    assert 'href="?p=2&amp;q=shipped"' in client.get(CONVERSATIONS, {"q": "shipped"}).text
    assert listed(client, CONVERSATIONS, q="shipped", p=2) == [older.conversation]


def test_a_call_outlives_its_customer(client, dana):
    make_exchange(dana)
    dana.delete()
    assert "get_order" in client.get(TOOLS).text
    assert "Erased" in client.get(f"{TOOLS}{ToolCall.objects.get().pk}/change/").text


@pytest.mark.parametrize("few", [search.FEW, 0], ids=["by key", "by walking"])
def test_search_finds_words_titles_customers_orders_and_ids(client, dana, omar, monkeypatch, few):
    monkeypatch.setattr(search, "FEW", few)
    cafe = make_exchange(dana, "The <b>Café</b> table came broken", "Sorry.", title="Damage").conversation
    other = make_exchange(omar, "A table?", "Yes.").conversation
    other.order_lookups.update(order_number="#B-2001")
    for typed, found in {
        "table": [other, cafe],
        "cafe broke": [cafe],
        '"broken table"': [],
        "damag": [cafe],
        "omar@example.com": [other],
        "#B-2001": [other],
        str(cafe.pk): [cafe],
        '" * OR (': [],
    }.items():
        assert listed(client, CONVERSATIONS, q=typed) == found, typed
    assert listed(client, CONVERSATIONS, q="table", customer="dana", status="assistant") == [cafe]
    page = client.get(CONVERSATIONS, {"q": "cafe"}).text
    assert "The &lt;b&gt;<mark>Café</mark>&lt;/b&gt; table" in page
    assert f"?message={cafe.messages.first().pk}" in page


def test_a_snippet_is_the_part_around_the_match():
    snippet = search.snippet(f"{'early ' * 100}order A-1042 {'late ' * 100}", "a1042")
    assert re.fullmatch(r"….{50}<mark>A-1042</mark>.{104}…", snippet)


def test_every_way_to_read_a_conversation_is_recorded(client, dana, omar):
    read = make_exchange(dana, "Zeppelin").conversation_id
    call, review = ToolCall.objects.get(), Review.objects.get()
    make_exchange(omar)
    for path in (
        transcript_path(read),
        f"/admin/chat/review/{review.pk}/change/",
        f"{CONVERSATIONS}?q=zeppelin",
        f"{TOOLS}{call.pk}/change/",
    ):
        client.get(path)
    actions = ["transcript", "transcript", "search", "tool_result"]
    assert readings() == [("sam", action, read) for action in actions]
    Conversation.objects.all().delete()
    assert len(listed(client, "/admin/chat/reading/", conversation=read, reader_name="sam")) == 4


def test_query_counts_do_not_grow_with_rows(client, dana):
    conversation = make_exchange(dana).conversation
    paths = [
        f"/admin/chat/{name}/" for name in ("conversation", "toolcall", "modelcall", "review", "reading")
    ]
    paths += [f"{CONVERSATIONS}?q=shipped", f"{TOOLS}?customer=dana", "/admin/chat/review/?verdict=any"]
    paths += [transcript_path(conversation.pk), f"/admin/chat/review/{Review.objects.get().pk}/change/"]

    def grow(name):
        add_exchange(conversation)
        reply = make_exchange(make_user(name), name=name)
        reply.turn.reviews.update(verdict="fine", reviewer=reply.conversation.customer)

    def counts():
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            yield path, len(queries)

    grow("first")
    few = dict(counts())
    for number in range(6):
        grow(f"user{number}")
    assert dict(counts()) == few
