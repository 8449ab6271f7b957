"""A customer's feedback and titles, changed in one tab while another is open."""

import pytest

from chat.models import Conversation, Feedback
from tests.pages.stored import address, make_conversation


@pytest.fixture
def chat(dana):
    return make_conversation(dana, "When?", "Monday.")


@pytest.fixture
def send(api, chat):
    reply = chat.messages.last().pk
    return lambda **fields: api.http.post(address(chat) + "feedback/", data={"reply": reply, **fields})


def stored():
    return list(Feedback.objects.values_list("rating", "comment"))


@pytest.mark.parametrize("rating", ["down", "up", ""])
def test_a_thumb_changes_only_the_rating(send, rating):
    send(rating="down", comment="It came on Friday")
    assert send(rating=rating).json()["comment"] == "It came on Friday"
    assert stored() == [(rating, "It came on Friday")]


def test_a_comment_leaves_a_newer_rating_alone(send):
    send(rating="up")
    send(comment="Late")
    assert stored() == [("up", "Late")]


def test_a_comment_replaces_only_one_that_was_seen(send):
    send(rating="down", comment="First")
    assert send(comment="Second").status_code == 409
    assert stored() == [("down", "First")]
    send(comment="Second", seen=send().json()["seen"])
    assert stored() == [("down", "Second")]


def test_a_comment_can_be_sent_twice(send):
    assert [send(comment="Late").status_code for _ in range(2)] == [200, 200]


def test_nothing_is_kept_once_both_are_taken_back(send):
    seen = send(rating="down", comment="Late").json()["seen"]
    send(comment="", seen=seen)
    send(rating="")
    assert stored() == []


def test_a_title_replaces_only_one_that_was_seen_or_automatic(api, chat):
    def rename(title, seen):
        return api.http.post(address(chat) + "rename/", data={"title": title, "seen": seen})

    assert rename("Boots", "An older automatic title").status_code == 204
    assert "“Boots”" in rename("Tent", chat.title).json()["error"]["message"]
    assert Conversation.objects.get().title == "Boots"
    rename("Tent", "Boots")
    assert api.http.get(address(chat) + "rename/").json() == {"title": "Tent"}
