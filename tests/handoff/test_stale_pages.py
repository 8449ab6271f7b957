"""Buttons on a case page that is behind, and staff text that would be masked."""

import pytest

from chat import cases, handoff
from chat.models import Case, Conversation, Mail, Message, Note
from tests.admin.forms import inputs
from tests.handoff.test_inbox import INBOX, as_shown, open_case, route
from tests.support.staff import make_exchange, transcript_path

CARD, MASKED = "Your card 4111 1111 1111 1111 is fine.", "Your card •••• 1111 is fine."


@pytest.fixture
def chat(dana):
    return open_case(dana).conversation


@pytest.fixture
def press(server, script_for, alex, chat):
    """Alex's button. Gives the refusal, if any."""
    http, address = script_for(alex).http, route(chat.cases.get(), "act")

    def press(action, shown, **fields):
        response = http.post(address, data={"action": action, **shown, **fields})
        return None if response.status_code == 204 else response.json()["error"]

    return press


def replies():
    return list(Message.objects.filter(role="staff").values_list("text", flat=True))


def test_a_case_is_taken_over_only_from_the_colleague_who_was_shown(press, chat, kim, sam):
    handoff.claim(kim, chat.pk)
    shown = as_shown(chat.pk)
    handoff.claim(sam, chat.pk, take_over=True)
    assert press("take_over", shown)["message"] == "sam has claimed this case."
    assert press("take_over", as_shown(chat.pk)) is None


def test_a_claim_can_be_repeated_but_its_page_resolves_nothing(press, chat):
    shown = as_shown(chat.pk)
    assert [press("claim", shown), press("claim", shown)] == [None, None]
    assert press("resolve", shown)["code"] == "claimed"
    assert Case.objects.open().exists()


def test_a_claim_opens_no_case_after_a_colleague_resolved_it(press, chat, kim):
    shown = as_shown(chat.pk)
    handoff.resolve(kim, chat.pk)
    assert press("claim", shown)["message"] == "kim resolved this case in the meantime."
    assert not Case.objects.open().exists()


def test_resolve_does_not_close_over_a_message_that_was_not_shown(press, chat, alex):
    handoff.claim(alex, chat.pk)
    shown = as_shown(chat.pk)
    chat.messages.create(role="customer", text="One more thing")
    assert press("resolve", shown)["code"] == "unread"
    assert Case.objects.open().exists()
    press("resolve", as_shown(chat.pk))
    assert not Case.objects.open().exists()


@pytest.mark.parametrize("closed_by", ["colleague", "customer"])
def test_a_reply_reopens_a_case_only_when_the_agent_says_so(press, chat, dana, kim, closed_by):
    shown = as_shown(chat.pk)
    handoff.resolve(kim, chat.pk) if closed_by == "colleague" else cases.withdraw(dana, chat.pk)
    question = press("reply", shown, text="Hello")
    assert question["choice"] == "Open a new case and send"
    assert replies() == []
    assert not Case.objects.open().exists()
    press("reply", shown, text="Hello", **question["answer"])
    assert replies() == ["Hello"]


def test_a_reply_that_was_stored_is_not_questioned_when_it_is_sent_again(press, chat, alex):
    shown = as_shown(chat.pk)
    press("reply", shown, text="Hello", client_id="1")
    handoff.resolve(alex, chat.pk)
    assert press("reply", shown, text="Hello", client_id="1") is None
    assert not Case.objects.open().exists()


def test_step_in_on_an_old_transcript_opens_no_second_case(client, dana, alex, kim):
    conversation_id = make_exchange(dana).conversation_id
    client.force_login(alex)
    transcript = client.get(transcript_path(conversation_id))
    handoff.claim(kim, conversation_id)
    handoff.resolve(kim, conversation_id)
    answer = client.post(f"{INBOX}{conversation_id}/step-in/", inputs(transcript), follow=True)
    assert "resolved this case in the meantime" in answer.text
    assert not Case.objects.open().exists()


def test_a_reply_is_shown_masked_before_anything_is_sent_or_claimed(press, chat):
    question = press("reply", as_shown(chat.pk), text=CARD)
    assert question["preview"] == MASKED
    assert replies() == []
    assert Conversation.objects.get().status == "waiting"
    assert not Mail.objects.filter(conversation=chat).exists()
    press("reply", as_shown(chat.pk), text=CARD, **question["answer"])
    assert replies() == [MASKED]


def test_a_note_is_shown_masked_before_it_is_stored(press):
    question = press("note", {}, text=CARD)
    assert not Note.objects.exists()
    press("note", {}, text=CARD, **question["answer"])
    assert Note.objects.get().text == MASKED


def test_agreeing_to_one_masked_text_does_not_send_another(press, chat):
    answer = press("reply", as_shown(chat.pk), text=CARD)["answer"]
    assert press("reply", as_shown(chat.pk), text=f"{CARD} Bye.", **answer)["code"] == "masked"
