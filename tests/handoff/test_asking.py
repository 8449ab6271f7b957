"""The customer's side, up to the moment that staff step in."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from chat import cases, handoff, mail
from chat.models import Case, Controls, Mail, Message
from chat.simulator import HttpError, Reply, ToolUse
from chat.turns import summaries
from tests.support.requests import tool_results
from tests.support.waiting import until

SUMMARY = {"problem": "Late.", "wants": "A refund.", "order_numbers": ["A-1042"], "mood": "upset"}


def status(api):
    return api.http.get(api.path()).json()["status"]


def ask_for_a_person(api):
    return api.http.post(api.path("handoff/"))


def test_asking_twice_opens_one_case_and_calls_no_model(api, claude):
    for _ in range(2):
        assert ask_for_a_person(api).json() == {"status": "waiting", "staff_back_at": None}
    assert (status(api), Case.objects.count(), claude.calls) == ("waiting", 1, [])


def test_nobody_opens_or_withdraws_a_case_in_anothers_conversation(api, omar, script_for):
    ask_for_a_person(api)
    outsider = script_for(omar)
    for method in ("POST", "DELETE"):
        assert outsider.http.request(method, api.path("handoff/")).status_code == 404
    assert status(api) == "waiting"


@pytest.mark.parametrize("obstacle", [{"assistant_on": False}, {"budget": 0}])
def test_without_the_assistant_a_customer_can_ask_and_say_why(obstacle, api, claude):
    Controls.objects.create(pk=1, budget_day=timezone.now().date(), **obstacle)
    assert api.post("Hello").status_code in (429, 503)
    assert ask_for_a_person(api).status_code == 200
    assert api.post("My parcel is lost").status_code == 202
    assert (api.bubbles(), claude.calls) == ([("customer", "My parcel is lost", "complete")], [])


def test_the_assistant_answers_while_the_customer_waits_and_knows_of_the_wait(api, claude):
    ask_for_a_person(api)
    claude.script(Reply("Meanwhile."))
    assert api.ask()["answer"] == "Meanwhile."
    assert "is waiting for a person" in json.dumps(claude.calls[0].body["messages"])
    assert status(api) == "waiting"


def test_the_page_shows_the_wait_and_can_withdraw(api, transport):
    page = api.page(transport)
    page.act({"action": "handoff"})
    page.wait_for("Waiting for a person")
    assert page.act({"action": "withdraw"}) == {"client_id": None}
    assert (status(api), Case.objects.get().outcome) == ("assistant", "withdrawn")


def test_the_model_hands_off_with_its_tool(api, claude):
    page = api.page()
    claude.script(Reply(ToolUse("request_person", {"reason": "Wants to cancel."})), Reply("I asked."))
    api.ask("Cancel it")
    page.wait_for("Waiting for a person")
    assert Case.objects.values_list("opened_by", "reason").get() == ("assistant", "Wants to cancel.")
    [(is_error, result)] = tool_results(claude.calls[1])
    assert (is_error, result["status"]) == (False, "waiting")


def test_saying_that_a_person_was_asked_changes_no_state(api, claude):
    claude.script(Reply("I have passed you to a person."))
    api.ask()
    assert (status(api), Case.objects.count()) == ("assistant", 0)


@pytest.mark.parametrize(("new_matter", "then"), [(False, "assistant"), (True, "waiting")])
def test_after_a_resolved_case_only_a_new_matter_is_handed_off(new_matter, then, api, claude, sam):
    ask_for_a_person(api)
    handoff.resolve(sam, api.id)
    claude.script(
        Reply(ToolUse("request_person", {"reason": "Again.", "new_matter": new_matter})), Reply("OK.")
    )
    api.ask()
    assert status(api) == then


def test_outside_opening_hours_the_page_the_api_and_the_model_are_told_when(api, claude, settings):
    opening = (timezone.now() + timedelta(days=3)).replace(hour=9, minute=0, second=0, microsecond=0)
    settings.CHAT_OPENING_HOURS = f"{opening:%a} 9:00-17:00"
    assert ask_for_a_person(api).json()["staff_back_at"] == f"{opening:%Y-%m-%d}T09:00:00Z"
    assert f'away until <time datetime="{opening.isoformat()}"' in api.http.get(f"/c/{api.id}/").text
    api.ask()
    assert f"from {opening:%A, %Y-%m-%d}, 09:00" in json.dumps(claude.calls[0].body["messages"])


def test_asking_and_withdrawing_cannot_flood_the_staff(api, monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES_PER_HOUR", 2)
    for _ in range(2):
        ask_for_a_person(api)
        api.http.delete(api.path("handoff/"))
    assert ask_for_a_person(api).json()["error"]["code"] == "too_many_handoffs"


def test_staff_are_emailed_and_a_mail_failure_loses_nothing(api, sam, mailbox):
    mailbox.refusing = True
    assert ask_for_a_person(api).status_code == 200
    assert mailbox.to(sam.email) == []
    mailbox.refusing = False
    [message] = until(lambda: mailbox.to(sam.email))
    assert f"/admin/chat/case/{Case.objects.get().pk}/" in message.get_content()
    until(lambda: not Mail.objects.exists())


@pytest.mark.parametrize("outcome", [Reply(json.dumps(SUMMARY)), HttpError(529)])
def test_a_case_gets_a_summary_if_the_model_gives_one_and_never_from_notes(
    outcome, api, claude, server, sam, settings
):
    # Stored without a reply, after which the call for a title could take the scripted answer.
    Message.objects.create(conversation_id=api.id, role="customer", text="It is late")
    settings.CHAT_SIDE_MODEL = "claude-haiku-5-5"
    handoff.add_note(sam, api.id, "A known complainer")
    claude.script_side(outcome)
    ask_for_a_person(api)
    server.run(summaries.start_due())
    case = Case.objects.get()
    until(lambda: case.conversation.model_calls.filter(purpose="summary").exists())
    until(lambda: Case.objects.get().summary == (SUMMARY if isinstance(outcome, Reply) else {}))
    sent = json.dumps(claude.side_calls[0].body)
    assert "It is late" in sent and "complainer" not in sent
    assert status(api) == "waiting"


def test_whatever_a_mail_backend_raises_holds_up_no_other_mail(db, monkeypatch, caplog):
    def refuse(recipients, subject, body):
        if recipients == ["first@example.com"]:
            raise RuntimeError("first@example.com is blocked")

    monkeypatch.setattr(mail, "send", refuse)
    mail.queue(["first@example.com", "second@example.com"], "News", "Text")
    mail.send_due()
    assert Mail.objects.get().recipient == "first@example.com"
    assert "RuntimeError" in caplog.text and "first@" not in caplog.text
