import json
import uuid
from itertools import pairwise

import pytest

from chat.models import Conversation, Message, Photo, Turn
from chat.photos import limits
from chat.simulator import HttpError, RawBody
from chat.turns import history, queue
from tests.photos.pictures import images_sent, plain, upload, upload_ids
from tests.support.requests import dialogue


def test_claude_sees_the_photos_in_the_order_given_and_the_message_holds_only_references(api, claude):
    photos = [upload(api, plain(colour)).json() for colour in ("red", "green", "blue")][::-1]
    assert api.ask("It came like this", photo_ids=[photo["id"] for photo in photos])["state"] == "complete"
    assert images_sent(claude.calls[0]) == [api.http.get(photo["url"]).content for photo in photos]
    assert dialogue(claude.calls[0]) == [("user", "It came like this")]
    assert len(json.dumps(Message.objects.first().content)) < 500
    assert [message["photos"] for message in api.messages()] == [photos, []]


def test_a_message_may_be_photos_only(api, claude):
    response = api.http.post(api.path("messages/"), json={"photo_ids": upload_ids(api)})
    assert response.json()["state"] == "complete"
    assert len(images_sent(claude.calls[0])) == 1
    assert Conversation.objects.get().title == "Photo"


def test_the_page_sends_photos_and_gets_them_back_in_the_bubble(api, transport):
    page, photo = api.page(transport), upload(api).json()
    assert "error" not in page.send("", photo_ids=[photo["id"]])
    page.wait_for(f'src="{photo["url"]}"')


def test_a_repeated_message_is_harmless(api):
    ids = upload_ids(api)
    assert [api.post("Look", photo_ids=ids, client_id="one").status_code for _ in range(2)] == [200, 200]
    assert len(api.messages()) == 2


def test_anothers_photo_and_a_used_one_look_missing_and_nothing_is_stored(api, script_for, omar):
    used, fresh = upload_ids(api, 2)
    api.ask("Look", photo_ids=[used])
    responses = [
        api.post("Again", photo_ids=[fresh, bad])
        for bad in (str(uuid.uuid4()), used, *upload_ids(script_for(omar)))
    ]
    assert {(response.status_code, response.text) for response in responses} == {(404, responses[0].text)}
    assert (len(api.messages()), Turn.objects.count()) == (2, 1)
    assert api.ask("Again", photo_ids=[fresh])["state"] == "complete"


@pytest.mark.parametrize(
    ("ids", "code"),
    [
        ("abc", "bad_request"),
        (["abc"], "bad_request"),
        ([None, {}], "bad_request"),
        ([str(uuid.UUID(int=1))] * 2, "bad_request"),
        ([str(uuid.UUID(int=number)) for number in range(6)], "too_many_photos"),
        ([], "empty_message"),
    ],
)
def test_unusable_ids_are_refused(api, ids, code):
    assert api.post("", photo_ids=ids).json()["error"]["code"] == code
    assert not Message.objects.exists()


def test_history_stays_valid_when_a_photo_has_gone(api, claude):
    api.ask("", photo_ids=upload_ids(api))
    Photo.objects.all().delete()
    assert api.ask("And now?")["state"] == "complete"
    assert images_sent(claude.calls[-1]) == []
    assert "you cannot see it" in str(claude.calls[-1].body["messages"][0])


@pytest.mark.parametrize(
    "refusal",
    [
        HttpError(400, message="Could not process image"),
        HttpError(500, message="image input is not supported"),
    ],
    ids=["Claude", "llama.cpp"],
)
def test_a_photo_that_the_server_cannot_read_leaves_the_history_but_not_the_chat(api, claude, refusal):
    claude.script(refusal)
    assert api.ask("A-1042 came like this", photo_ids=upload_ids(api))["state"] == "complete"
    assert "you cannot see it" in str(claude.calls[1].body["messages"])
    api.ask("And this one?", photo_ids=upload_ids(api))
    assert [len(images_sent(call)) for call in claude.calls] == [1, 0, 1]
    assert claude.calls[2].body["messages"][0] == claude.calls[1].body["messages"][0]
    assert len(api.messages()[0]["photos"]) == 1


@pytest.mark.parametrize(
    "failure", [HttpError(500), RawBody("<body style='background-image: x'>", status=500)]
)
def test_another_failure_leaves_the_photo_in(api, claude, quick_retries, failure):
    claude.script(failure)
    api.ask("Look", photo_ids=upload_ids(api))
    assert len(images_sent(claude.calls[1])) == 1


@pytest.mark.parametrize(("budget", "most"), [(10_000, 6), (1_000_000, limits.MAX_PER_REQUEST)])
def test_photos_count_towards_the_budget_and_the_prefix_stays_the_same_between_trims(
    api, claude, settings, budget, most
):
    settings.CHAT_CONTEXT_TOKENS = budget
    for _ in range(most // 2 + 1):
        api.ask("Look", photo_ids=upload_ids(api, 2))
    assert most - 2 <= max(len(images_sent(call)) for call in claude.calls) <= most
    openings = [json.dumps(call.body["messages"])[:-1] for call in claude.calls]
    assert sum(not later.startswith(earlier) for earlier, later in pairwise(openings)) == 1


def test_of_many_unanswered_photos_only_the_newest_are_sent(api, claude):
    conversation_id = uuid.UUID(api.id)
    running = Turn.objects.create(conversation_id=api.id, state="running", lease_until=queue.lease_end())
    for _ in range(4):
        api.send_async("", photo_ids=upload_ids(api, 5))
    queue.request_stop(conversation_id)
    running.delete()
    newest = upload(api, plain("red")).json()
    assert api.ask("", photo_ids=[newest["id"]])["state"] == "complete"
    sent = images_sent(claude.calls[-1])
    assert (len(sent), sent[-1]) == (limits.MAX_PER_REQUEST, api.http.get(newest["url"]).content)


def test_history_reads_photos_in_one_query_and_only_if_there_are_any(api, django_assert_num_queries):
    for photo_ids, queries in (([], 1), (upload_ids(api, 3), 2)):
        api.ask("Hello", photo_ids=photo_ids)
        conversation = Conversation.objects.get()
        with django_assert_num_queries(queries):
            history.load(conversation)


def test_photos_go_with_their_conversation_and_their_customer(api, dana):
    api.ask("Look", photo_ids=upload_ids(api, 2)[:1])
    Conversation.objects.all().delete()
    assert Photo.objects.count() == 1
    dana.delete()
    assert not Photo.objects.exists()
