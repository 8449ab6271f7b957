import pytest

from chat import review
from chat.fingerprints import fingerprint
from chat.models import Conversation, Feedback, Message, Reason, Review, ToolCall
from chat.simulator import Block, Cut, Gate, Reply, Text, ToolUse
from tests.admin.forms import submit
from tests.support.staff import make_exchange, make_staff
from tests.support.waiting import reached, until

QUEUE = "/admin/chat/review/"


def waiting():
    return [one.reasons for one in Review.objects.filter(verdict="").order_by("pk")]


def look_up(api, claude, *numbers):
    claude.script(Reply(*(ToolUse("get_order", {"order_id": one}) for one in numbers)), Reply("Done."))
    api.ask()


def test_only_replies_that_need_a_look_are_queued_and_each_once(api, claude, omar):
    look_up(api, claude, "A-1042", "Z-9")
    assert waiting() == []
    asked = ToolUse("get_order", {"order_id": "B-2001"}), ToolUse("get_order", {}), ToolUse("made_up", {})
    claude.script(Reply(*asked), Reply("Half", fault=Cut()))
    api.ask()
    assert waiting() == [[Reason.TOOL_ERROR, Reason.NOT_YOURS, Reason.FAILED]]


def test_an_error_in_a_tool_that_the_api_ran_is_queued(api, claude):
    use = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    result = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": error}
    claude.script(Reply(Block(use), Block(result), "Sorry."))
    api.ask()
    assert waiting() == [[Reason.TOOL_ERROR]]


def test_a_reply_lost_in_a_crash_is_queued_and_a_stopped_one_is_not(api, claude, server):
    for end in (api.stop, lambda: server.crash(lambda: None)):
        assert waiting() == []
        gate = Gate()
        claude.script(Reply(Text("One ", gate, "two")))
        api.send_async()
        reached(gate)
        end()
        until(lambda: not Message.objects.filter(state="streaming").exists())
    assert waiting() == [[Reason.FAILED]]


def test_a_second_attempt_on_anothers_order_flags_even_a_new_conversation(api, claude, omar):
    first = api.id
    look_up(api, claude, "B-2001")
    assert not Conversation.objects.get().flagged
    second = api.new_conversation()
    look_up(api, claude, "B-2001")
    assert {str(one.pk): one.flagged for one in Conversation.objects.all()} == {first: False, second: True}


def test_one_mistyped_number_is_one_attempt_however_often_it_is_looked_up(api, claude, omar):
    claude.script(Reply(ToolUse("get_order", {"order_id": "#b2001"})), Reply("Not found."))
    api.ask("Where is order B-2001?")
    attempts = ToolCall.objects.filter(outcome="not_yours").order_by("pk")
    assert [call.prefetch for call in attempts] == [True, False]
    assert not Conversation.objects.get().flagged


def test_the_queue_follows_the_customers_thumb(api, claude):
    api.ask()
    reply = api.messages()[-1]["id"]

    def rate(rating, **comment):
        api.http.post(f"/c/{api.id}/feedback/", data={"reply": reply, "rating": rating, **comment})
        return waiting()

    assert rate("down") == rate("down", comment="Wrong") == [[Reason.THUMBS_DOWN]]
    assert rate("up") == []
    rate("down")
    Review.objects.update(verdict="fine")
    assert rate("down") == []
    assert rate("down", comment="Still wrong", seen=fingerprint("Wrong")) == [[Reason.THUMBS_DOWN]]
    review.add(api.id, Review.objects.last().turn_id, Reason.FAILED)
    assert rate("") == [[Reason.FAILED]]
    assert Review.objects.filter(verdict="fine", thumbs_down=True).count() == 1


@pytest.fixture
def reviews(client, dana):
    client.force_login(make_staff("rita", "Reviewers"))
    return [make_exchange(dana).turn.reviews.get() for _ in range(3)]


def path(one):
    return f"{QUEUE}{one.pk}/change/"


def decide(client, address, version=None, **fields):
    version = version or client.get(address).context["version"]
    return client.post(address, {"verdict": "wrong", "version": version, **fields})


def test_a_verdict_leads_to_the_next_then_to_those_skipped_then_to_the_list(client, reviews):
    first, second, third = reviews
    assert client.get(f"{QUEUE}next/").url == path(first)
    assert decide(client, path(second), note="Bad\r\ndate").url == path(third)
    assert decide(client, path(third)).url == path(first)
    assert decide(client, path(first)).url == QUEUE
    assert "Nothing waits" in client.get(QUEUE).text
    second.refresh_from_db()
    assert (second.verdict, second.note, second.reviewer.username) == ("wrong", "Bad\ndate", "rita")


def test_a_reviewer_stays_with_the_reason_that_they_chose(client, reviews):
    first, _, third = reviews
    Review.objects.filter(pk__in=[first.pk, third.pk]).update(failed=True)
    assert f'"{path(first)}?reason=failed"' in client.get(QUEUE, {"reason": "failed"}).text
    assert decide(client, f"{path(first)}?reason=failed").url == f"{path(third)}?reason=failed"


def test_a_colleagues_verdict_is_not_overwritten_unseen(client, reviews):
    address = path(reviews[0])
    stale = client.get(address).context["version"]
    decide(client, address, verdict="fine", note="Theirs")
    refused = decide(client, address, stale, note="Mine")
    assert all(text in refused.text for text in ("changed while you read", "Theirs", ">Mine</textarea>"))
    assert "Yours was “Wrong answer”" in refused.text
    assert "Choose a verdict." in submit(client, refused).text
    assert Review.objects.get(pk=reviews[0].pk).note == "Theirs"
    submit(client, refused, verdict="wrong")
    assert Review.objects.get(pk=reviews[0].pk).note == "Mine"


def test_a_form_that_is_both_stale_and_invalid_says_that_it_is_stale(client, reviews):
    page = client.get(path(reviews[0]))
    Review.objects.update(verdict="fine")
    assert "changed while you read" in submit(client, page, verdict="wrong", note="x" * 2001).text


def test_a_verdict_does_not_close_over_a_new_comment(client, reviews):
    page = client.get(path(reviews[0]))
    Feedback.objects.update(comment="And it was rude")
    assert "a new reason or comment" in submit(client, page, verdict="fine").text
    assert len(waiting()) == 3


def test_a_verdict_sent_twice_raises_no_alarm(client, reviews):
    page = client.get(path(reviews[0]))
    assert [submit(client, page, verdict="fine").url for _ in range(2)] == [path(reviews[1])] * 2


def test_a_note_is_shown_masked_before_it_is_stored_so(client, reviews):
    asked = decide(client, path(reviews[0]), note="Card 4111 1111 1111 1111")
    assert "store it as: Card •••• 1111" in asked.text
    assert ">Card 4111 1111 1111 1111</textarea>" in asked.text
    assert len(waiting()) == 3
    submit(client, asked)
    assert Review.objects.get(pk=reviews[0].pk).note == "Card •••• 1111"


def test_the_note_on_a_withdrawn_review_is_not_lost(client, reviews):
    page = client.get(path(reviews[0]))
    review.withdraw(reviews[0].turn_id, Reason.THUMBS_DOWN)
    assert "Long thoughts" in submit(client, page, verdict="fine", note="Long thoughts").text


def test_bad_input_keeps_the_note_and_a_viewer_gives_no_verdict(client, reviews):
    address = path(reviews[0])
    assert ">Keep me</textarea>" in decide(client, address, verdict="", note="Keep me").text
    assert "A note can have" in decide(client, address, note="x" * 2001).text
    client.force_login(make_staff("vic", None, "view_review", "view_conversation"))
    assert decide(client, address).status_code == 403
    assert len(waiting()) == 3


def test_a_review_that_was_withdrawn_leads_on(client, reviews):
    review.withdraw(reviews[0].turn_id, Reason.THUMBS_DOWN)
    assert decide(client, path(reviews[0]), "any").url == path(reviews[1])
