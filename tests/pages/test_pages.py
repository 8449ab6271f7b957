import re
import uuid

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext

from chat import access
from chat.models import Feedback
from chat.simulator import Reply
from chat.views import pages
from tests.pages.stored import address, make_conversation
from tests.support.cast import make_order


def test_a_long_conversation_opens_with_the_queries_of_a_short_one(dana, rf):
    def queries(conversation):
        request = rf.get("/")
        request.user = dana
        with CaptureQueriesContext(connection) as captured:
            assert pages.chat(request, conversation.pk).content.count(b"<article") <= 40
        return len(captured)

    numbers = [make_order(dana, f"N-{number}", "Mug").number for number in range(3)]
    short = make_conversation(dana, "Hi", "Hello", order_numbers=["A-1042"])
    assert queries(make_conversation(dana, *["Hi"] * 500, order_numbers=numbers)) == queries(short)


def test_a_link_to_anothers_order_looks_like_one_to_a_missing_order(api, omar):
    foreign, missing = (
        re.search(r'<section id="welcome">.*</section>', api.http.get(f"/?order={number}").text, re.S)[0]
        for number in ("B-2001", "B-2002%00")
    )
    assert foreign == missing
    assert "could not find that order" in foreign


def test_history_and_feedback_are_the_owners_alone(api, script_for, dana, omar):
    conversation = make_conversation(dana, "Secret", "Noted")
    other = script_for(omar).http
    fields = {"title": "Mine", "rating": "up", "reply": conversation.messages.last().pk}
    for method, tail in [("GET", "earlier"), ("POST", "rename"), ("POST", "remove"), ("POST", "feedback")]:
        foreign, missing = (
            other.request(method, f"/c/{target}/{tail}/", data=fields)
            for target in (conversation.pk, uuid.uuid4())
        )
        assert (foreign.status_code, foreign.content) == (404, missing.content), tail
    assert (
        other.post(address(make_conversation(omar, title="")) + "feedback/", data=fields).status_code == 404
    )
    assert "Earlier chat" in api.http.get("/history/?q=secret").text
    assert "Earlier chat" not in other.get("/history/?q=secret").text
    assert not Feedback.objects.exists()


@pytest.mark.parametrize(
    ("tail", "fields"),
    [
        ("rename", {"title": "x" * 121}),
        ("feedback", {"rating": "meh"}),
        ("feedback", {"comment": "x" * 2001}),
    ],
)
def test_bad_input_is_refused(api, tail, fields):
    assert api.http.post(f"/c/{api.id}/{tail}/", data=fields).status_code == 400


def test_a_search_is_taken_literally(api, dana):
    make_conversation(dana, "Size (M", title="Shirt")
    found = ["Shirt" in api.http.get("/history/", params={"q": q}).text for q in ("(m shirt\0", ".*")]
    assert found == [True, False]


def test_a_new_message_brings_a_removed_conversation_back(api, dana, claude):
    claude.script(Reply("Hello."))
    api.http.post(f"/c/{api.id}/remove/")
    assert not access.listed_conversations(dana).exists()
    api.ask()
    assert access.listed_conversations(dana).count() == 1


def test_an_automatic_title_never_replaces_the_customers(api, dana):
    read_earlier = make_conversation(dana)
    api.http.post(address(read_earlier) + "rename/", data={"title": " Mine\n"})
    read_earlier.suggest_title("Automatic")
    assert access.conversations(dana).get(pk=read_earlier.pk).title == "Mine"


def test_error_pages_are_the_shops_own(api, settings):
    settings.CHAT_SHOP_EMAIL = "help@shop.example"
    stale_form = api.http.post("/accounts/logout/", headers={"X-CSRFToken": "x" * 32})
    assert "This form has expired" in stale_form.text
    assert "default-src 'self'" in stale_form.headers["Content-Security-Policy"]
    # Django draws the 500 page without a request.
    for page in (
        api.http.get("/missing/").text,
        *(render_to_string(f"{code}.html") for code in (403, 429, 500)),
    ):
        assert "help@shop.example" in page
