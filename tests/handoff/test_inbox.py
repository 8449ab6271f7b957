from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

import pytest
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat import cases, handoff, routing
from chat.admin import streams
from chat.admin.inbox import live, rows
from chat.admin.inbox.panel import render_panel
from chat.models import Case, Conversation, Message, Note, ToolCall
from chat.turns import hub, summaries
from tests.admin.forms import inputs
from tests.admin.test_transcript import wait_for, words
from tests.support.cast import make_order
from tests.support.clients import sse_fields
from tests.support.staff import make_exchange, make_staff, readings, transcript_path
from tests.support.waiting import until

INBOX = "/admin/chat/case/"
SUMMARY = {"problem": "A <b>late</b> box.", "wants": "A refund.", "order_numbers": ["1042"], "mood": "upset"}


@pytest.fixture(autouse=True)
def _no_rest(monkeypatch):
    monkeypatch.setattr(live, "REST_SECONDS", 0)


def open_case(customer, minutes_ago=0, **fields):
    conversation = make_exchange(customer).conversation
    cases.request(customer, conversation.pk)
    opened_at = timezone.now() - timedelta(minutes=minutes_ago)
    conversation.cases.update(opened_at=opened_at, summary_due=False, **fields)
    return conversation.cases.get()


def page(case):
    return f"{INBOX}{case.pk}/change/"


def route(case, tail):
    return f"{INBOX}{case.conversation_id}/{tail}/"


def as_shown(conversation_id):
    """What a page that is up to date sends along."""
    newest = Message.objects.filter(conversation=conversation_id).order_by("pk").last()
    return {"seen": handoff.standing(handoff.newest_case(conversation_id)), "read": newest.pk}


@contextmanager
def following(script, path):
    with script.http.stream("GET", path) as response:
        assert response.status_code == 200
        yield sse_fields(response)


def test_the_inbox_says_who_waits_how_long_and_why_and_who_has_which(client, dana, omar, alex, kim):
    open_case(dana, 75, reason="<script>Cancel</script>", summary=SUMMARY)
    open_case(omar)
    mine, theirs, closed = open_case(dana, 3), open_case(omar, 4), open_case(dana, 5, reason="Old matter")
    handoff.reply(alex, mine.conversation_id, "Hello")
    handoff.claim(kim, theirs.conversation_id)
    handoff.resolve(kim, closed.conversation_id)
    client.force_login(alex)
    assert (
        "Waiting 2 1 h 15 min dana@example.com A chat <script>Cancel</script> "
        "Summary: A <b>late</b> box. A refund. Upset "
        "under 1 min omar@example.com A chat The customer asked for a person. "
        "Yours 1 3 min dana@example.com A chat The customer asked for a person. alex "
        "With colleagues 1 4 min omar@example.com A chat The customer asked for a person. "
        "Unanswered for under 1 min kim"
    ) in words(client.get(INBOX).text)
    assert "Old matter Resolved Waited 5 min" in words(client.get(INBOX, {"closed": "nonsense"}).text)
    kim.delete()
    assert "Waiting 3" in words(client.get(INBOX).text)


def test_a_long_queue_shows_its_oldest_and_counts_the_rest(client, dana, alex, monkeypatch):
    monkeypatch.setattr(rows, "MAX_IN_GROUP", 1)
    open_case(dana, reason="First"), open_case(dana, reason="Second")
    client.force_login(alex)
    assert "First 1 newer case will move up" in words(client.get(INBOX).text)


def test_queries_do_not_grow_with_rows(client, dana, alex, kim):
    client.force_login(alex)
    shown, counts = open_case(dana), []
    for round_ in range(2):
        for agent in (alex, kim):
            handoff.claim(agent, open_case(dana).conversation_id)
            handoff.resolve(agent, open_case(dana).conversation_id)
            handoff.add_note(agent, shown.conversation_id, "Noted")
        shown.conversation.cases.create(outcome="withdrawn", closed_at=timezone.now())
        make_order(dana, f"C-{round_}", "Socks")
        with CaptureQueriesContext(connection) as queries:
            for path in (INBOX, f"{INBOX}?closed=1", page(shown)):
                assert client.get(path).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_case_shows_its_customers_own_orders_only_and_is_logged(client, dana, omar, alex):
    make_order(dana, "A-2000", "Newer socks", placed_at=timezone.now())
    case = open_case(dana, summary={**SUMMARY, "order_numbers": ["B-2001", "1042"]})
    client.force_login(alex)
    orders = client.get(page(case)).text.partition('id="case-orders"')[2]
    assert orders.index("Trail shoes") < orders.index("Newer socks")
    assert "Espresso" not in orders
    assert readings() == [("alex", "transcript", case.conversation_id)]
    client.force_login(make_staff("vic", None, "view_case", "view_conversation"))
    html = client.get(page(case)).text
    assert [part for part in ("Newer socks", "Send reply", "Save note", "Claim<") if part in html] == []


def test_each_route_needs_its_permission(server, script_for, dana, alex):
    case = open_case(dana)
    dana.groups.set(Group.objects.all())
    viewing = [INBOX, f"{INBOX}?closed=1", page(case), f"{INBOX}live/", route(case, "live")]
    handling = [route(case, "act"), route(case, "step-in")]

    def open_to(user):
        http, opened = script_for(user).http, []
        for path in viewing + handling:
            claim = {"action": "claim", **as_shown(case.conversation_id)}
            request = {"method": "POST", "data": claim} if path in handling else {"method": "GET"}
            with http.stream(url=path, **request) as response:
                if response.status_code not in (401, 403) and "login" not in response.headers.get(
                    "Location", ""
                ):
                    opened.append(path)
        return opened

    rita, pat = make_staff("rita", "Reviewers"), make_staff("pat", None, "view_case", "handle_case")
    assert [open_to(user) for user in (None, dana, rita, pat)] == [[]] * 4
    assert readings() == []
    assert open_to(make_staff("vic", None, "view_case", "view_conversation")) == viewing
    assert Case.objects.get().agent is None
    assert open_to(alex) == viewing + handling
    assert Case.objects.get().agent == alex


def test_nothing_changes_without_a_post_with_its_token_or_outside_the_buttons(server, script_for, dana, sam):
    case, script = open_case(dana), script_for(sam)
    for path in (route(case, "act"), route(case, "step-in")):
        assert script.http.get(path, params={"action": "claim"}).status_code == 405
        assert (
            script.http.post(path, data={"action": "claim"}, headers={"X-CSRFToken": ""}).status_code == 403
        )
        missing = path.replace(str(case.conversation_id), str(uuid4()))
        assert script.http.post(missing, data={"action": "claim"}).status_code == 404
    assert script.http.get(f"{INBOX}{uuid4()}/live/").status_code == 404
    assert script.http.post(route(case, "act"), data={"action": "reply", "text": " "}).status_code == 400
    for path in (page(case), f"{INBOX}{case.pk}/delete/", f"{INBOX}add/"):
        assert script.http.post(path, data={"post": "yes"}).status_code == 403
    assert Conversation.objects.get().status == "waiting"


def test_a_double_submit_makes_one_message_and_one_note(server, script_for, dana, alex):
    case, http = open_case(dana), script_for(alex).http
    for action in ("reply", "reply", "note", "note", "resolve", "resolve"):
        fields = {"action": action, "text": "Once", "client_id": "1", **as_shown(case.conversation_id)}
        assert http.post(route(case, "act"), data=fields).status_code == 204
    assert (Message.objects.filter(role="staff").count(), Note.objects.count(), Case.objects.count()) == (
        1,
        1,
        1,
    )


@pytest.mark.parametrize("action", ["claim", "take_over", "resolve"])
def test_a_button_on_a_page_that_is_behind_leaves_the_next_case_alone(server, script_for, dana, alex, action):
    case = open_case(dana)
    shown = as_shown(case.conversation_id)
    cases.withdraw(dana, case.conversation_id)
    cases.request(dana, case.conversation_id)
    refusal = script_for(alex).http.post(route(case, "act"), data={"action": action, **shown})
    assert (refusal.json()["error"]["code"], Conversation.objects.get().status) == ("waiting", "waiting")


def test_staff_step_in_from_a_transcript_and_the_second_is_told_who_did(client, dana, alex, kim):
    conversation_id = make_exchange(dana).conversation_id
    step_in, other = f"{INBOX}{conversation_id}/step-in/", Client()
    other.force_login(make_staff("rita", "Reviewers"))
    assert step_in not in other.get(transcript_path(conversation_id)).text
    client.force_login(alex)
    transcript = client.get(transcript_path(conversation_id))
    assert step_in in transcript.text
    assert "Yours Assistant paused" in words(client.post(step_in, inputs(transcript), follow=True).text)
    assert page(Case.objects.get(opened_by="staff")) in client.get(transcript_path(conversation_id)).text
    other.force_login(kim)
    assert "Alex has claimed this case." in other.post(step_in, inputs(transcript), follow=True).text


def test_both_pages_follow_a_case_and_the_next_one(api, script_for, alex, kim, monkeypatch):
    monkeypatch.setattr(live, "REDRAW_SECONDS", 600)
    staff = script_for(alex)
    with following(staff, f"{INBOX}live/") as inbox:
        wait_for(inbox, "Nobody is waiting.")
        api.http.post(api.path("handoff/"))
        wait_for(inbox, "dana@example.com")
        with following(staff, f"{INBOX}{api.id}/live/") as panel:
            wait_for(panel, "Waiting for under 1 min")
            handoff.add_note(kim, api.id, "Called twice")
            wait_for(panel, "Called twice")
            handoff.claim(kim, api.id)
            wait_for(panel, "Claimed by kim Take over")
            api.post("Hello?")
            wait_for(inbox, "Unanswered")
            handoff.resolve(kim, api.id)
            api.http.post(api.path("handoff/"))
            wait_for(panel, "1 earlier case")
    until(lambda: not hub.by_staff)


def test_a_wait_grows_without_any_news(server, script_for, dana, alex, monkeypatch):
    monkeypatch.setattr(streams, "PERMISSION_CHECK_SECONDS", 0.02)
    monkeypatch.setattr(live, "REDRAW_SECONDS", 0.02)
    open_case(dana)
    with following(script_for(alex), f"{INBOX}live/") as inbox:
        wait_for(inbox, "under 1 min")
        Case.objects.update(opened_at=timezone.now() - timedelta(days=2, hours=3))
        wait_for(inbox, "2 d 3 h")


@pytest.mark.parametrize("loss", ["session", "permission"])
def test_the_streams_share_threads_and_end_with_the_right_to_see_them(
    server, script_for, dana, monkeypatch, loss
):
    monkeypatch.setattr(streams, "PERMISSION_CHECK_SECONDS", 0.02)
    vic = make_staff("vic", None, "view_case", "view_conversation")
    paths, staff = (f"{INBOX}live/", route(open_case(dana), "live")), script_for(vic)
    assert all(map(routing._MAY_STREAM.search, paths))
    with following(staff, paths[0]) as inbox, following(staff, paths[1]) as panel:
        if loss == "session":
            Session.objects.all().delete()
        else:
            vic.user_permissions.remove(vic.user_permissions.get(codename="view_case"))
        assert [list(stream)[-1]["event"] for stream in (inbox, panel)] == ["signed-out"] * 2


def test_the_demo_hands_a_cancellation_over_sums_it_up_and_moves_on_afterwards(api, alex, server, settings):
    settings.CHAT_SIDE_MODEL = "claude-haiku-5-5"
    api.ask("I want to cancel A-1042")
    server.run(summaries.start_due())
    summary = until(lambda: Case.objects.get().summary)
    assert (summary["problem"], summary["order_numbers"]) == (
        "Simulated: “I want to cancel A-1042”",
        ["A-1042"],
    )
    handoff.reply(alex, api.id, "I can refund it.")
    api.post("Yes, cancel it")
    handoff.resolve(alex, api.id)
    api.ask("Where is A-1042?")
    assert ToolCall.objects.filter(name="request_person").count() == 1
    assert api.ask("Cancel it")["answer"].endswith("press **Talk to a person**.")


def test_an_agent_sees_beside_resolve_that_the_customer_has_the_last_word(dana, alex):
    conversation = open_case(dana).conversation
    handoff.reply(alex, conversation.pk, "Done.")
    assert "Unanswered" not in render_panel(alex, conversation.pk)["case-state"]
    conversation.messages.create(role="customer", text="And my other order?")
    assert "Unanswered" in render_panel(alex, conversation.pk)["case-state"]
