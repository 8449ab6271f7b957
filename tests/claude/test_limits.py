from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from chat import accounting, limits, mail
from chat.models import Controls, LedgerDay, Mail, Message
from chat.simulator import Gate, HttpError, Reply
from chat.turns import housekeeping, runner
from tests.admin.forms import inputs
from tests.support.waiting import reached, until

ONE_DOLLAR = {
    "input_tokens": 0,
    "output_tokens": 100_000,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 0,
}


@pytest.fixture(autouse=True)
def _dollar_replies(claude):
    claude.always(Reply("Hi.", usage=ONE_DOLLAR))


@pytest.fixture
def set_controls(script_for, sam):
    """Through the admin's form."""
    admin = script_for(sam).http

    def save(status=302, **fields):
        path = "/admin/chat/controls/1/change/"
        seen = inputs(admin.get(path))["_seen"]
        response = admin.post(path, data={"assistant_on": "on", "_seen": seen, **fields})
        assert response.status_code == status
        return response

    return save


def refusals(api):
    """The code that each entry point refuses a message with."""
    forms = [
        ({"Accept": "text/event-stream"}, ""),
        ({}, ""),
        ({}, "?stream=json"),
        ({"Prefer": "respond-async"}, ""),
    ]
    over_http = [api.post("Hello", *form).json() for form in forms]
    on_page = [api.page(transport).send("Hello") for transport in ("socket", "stream")]
    return {answer["error"]["code"] for answer in over_http + on_page}


def test_the_rate_holds_on_every_entry_point(api, settings, script_for, omar):
    settings.CHAT_MESSAGES_PER_MINUTE = 1
    api.ask(client_id="k")
    assert refusals(api) == {"too_many_messages"}
    response = api.post("Hello")
    assert response.status_code == 429
    assert 0 < int(response.headers["Retry-After"]) <= 61
    assert api.ask(client_id="k")["state"] == script_for(omar).ask()["state"] == "complete"
    LedgerDay.objects.update(recent=[timezone.now().timestamp() - 61])
    assert api.ask()["state"] == "complete"


def test_trying_again_counts_as_a_message(api, claude, settings):
    settings.CHAT_MESSAGES_PER_MINUTE = 1
    claude.script(HttpError(400))
    api.ask()
    assert api.http.post(api.path("retry/")).json()["error"]["code"] == "too_many_messages"


@pytest.mark.parametrize("spent_today", ["0", "0.01"])
def test_the_rate_does_not_start_afresh_at_midnight(api, dana, settings, spent_today):
    settings.CHAT_MESSAGES_PER_MINUTE = 1
    api.ask()
    LedgerDay.objects.update(day=limits.today() - timedelta(days=1))
    accounting.spend(Decimal(spent_today), accounting.Bill(dana.pk, Decimal(spent_today)))
    assert api.post("Hello").status_code == 429


@pytest.mark.parametrize("limit", ["CHAT_MESSAGES_PER_MINUTE", "CHAT_MAX_RUNNING_REPLIES"])
def test_concurrent_requests_do_not_slip_past_a_limit(dana, script_for, claude, settings, limit):
    setattr(settings, limit, 3)
    claude.always(Reply(Gate()))
    scripts = [script_for(dana) for _ in range(12)]
    with ThreadPoolExecutor(12) as pool:
        statuses = list(
            pool.map(lambda one: one.post("Hello", {"Prefer": "respond-async"}).status_code, scripts)
        )
    assert sorted(statuses) == [202] * 3 + [429] * 9
    assert Message.objects.filter(role="customer").count() == 3


def test_a_customers_budget_holds_everywhere_and_outlives_their_conversations(
    api, dana, script_for, omar, server
):
    api.ask()
    api.ask()
    dana.chat_conversations.all().delete()
    server.reset()
    api.new_conversation()
    assert refusals(api) == {"customer_budget"}
    assert 0 < int(api.post("Hello").headers["Retry-After"]) <= 86_400
    assert script_for(omar).ask()["state"] == "complete"
    LedgerDay.objects.update(day=limits.today() - timedelta(days=1))
    assert api.ask()["state"] == "complete"


def test_staff_raise_the_shops_budget_for_today_only(api, script_for, omar, settings, set_controls):
    settings.CHAT_SHOP_DAILY_BUDGET = "1"
    script_for(omar).ask()
    assert refusals(api) == {"shop_budget"}
    set_controls(budget="5")
    assert api.ask()["state"] == "complete"
    Controls.objects.update(budget_day=limits.today() - timedelta(days=1))
    assert api.post("Hello").json()["error"]["code"] == "shop_budget"


def test_a_queued_turn_does_not_start_once_the_budget_is_spent(api, claude, settings):
    settings.CHAT_CUSTOMER_DAILY_BUDGET = "0.50"
    gate = Gate()
    claude.script(Reply(gate, "Dear.", usage=ONE_DOLLAR))
    api.send_async()
    reached(gate)
    with api.stream("Queued") as events:
        gate.open()
        assert [event.data["code"] for event in events] == ["customer_budget"]
    assert len(claude.calls) == 1
    assert "today&#x27;s limit" in api.http.get(f"/c/{api.id}/").text


def test_the_off_switch_stops_the_assistant_but_not_the_order_cards(api, claude, set_controls):
    set_controls(assistant_on="")
    assert refusals(api) == {"switched_off"}
    assert (api.post("Hello").status_code, claude.calls) == (503, [])
    assert "1Z999AA10123456784" in api.http.get("/orders/").text
    set_controls()
    assert api.ask()["state"] == "complete"


def test_the_page_says_that_the_assistant_is_off_unless_staff_have_the_chat(api, dana, set_controls):
    api.ask()
    set_controls(assistant_on="")
    for status, says_so in [("assistant", True), ("waiting", False), ("with_staff", False)]:
        dana.chat_conversations.update(status=status)
        assert ("is switched off for now" in api.http.get(f"/c/{api.id}/").text) == says_so


def test_the_orders_page_leads_back_only_to_the_customers_own_chat(api, script_for, omar):
    api.ask()
    assert f'href="/c/{api.id}/"' in api.http.get(f"/orders/?chat={api.id}").text
    for chat in (api.id, "//elsewhere.example"):
        assert 'class="back" href="/"' in script_for(omar).http.get(f"/orders/?chat={chat}").text


def test_the_orders_page_shows_only_the_customers_own_in_pages(api, dana, omar, monkeypatch):
    from tests.support.cast import make_order

    monkeypatch.setattr("chat.views.pages.ORDERS_PER_PAGE", 1)
    make_order(dana, "A-7", "Kettle")
    first, second = (api.http.get(f"/orders/{query}").text for query in ("", "?from=1"))
    assert ("A-1042" in first, "?from=1" in first, "Kettle" in second, "?from=" in second) == (
        True,
        True,
        True,
        False,
    )
    assert "B-2001" not in first + second


def test_one_email_warns_at_80_percent_of_each_budget(api, sam, settings, server, mailoutbox, set_controls):
    settings.CHAT_SHOP_DAILY_BUDGET, settings.CHAT_CUSTOMER_DAILY_BUDGET = "2.50", "99"

    def sent_after_a_reply():
        api.ask()
        for _ in range(2):
            server.run(housekeeping.follow_controls())
        until(lambda: mail.send_due() or not Mail.objects.exists())
        return len(mailoutbox)

    assert [sent_after_a_reply(), sent_after_a_reply()] == [0, 1]
    assert (mailoutbox[0].to, "US$2.00 of US$2.50" in mailoutbox[0].body) == ([sam.email], True)
    set_controls(budget="5")
    assert [sent_after_a_reply(), sent_after_a_reply()] == [1, 2]


def test_without_mail_the_warning_is_logged_once(db, settings, caplog):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    accounting.spend(Decimal(80), accounting.NO_BILL)
    for _ in range(2):
        limits.warn_near_budget(Controls.current())
    assert caplog.text.count("US$80.00 of today's US$100.00") == 1


def test_a_notice_reaches_the_page_and_the_model_until_it_expires(api, claude, server, set_controls):
    page = api.page()
    assert "future" in set_controls(200, notice="Never ends").text
    set_controls(notice="UPS is <late>", notice_until_0="2099-01-01", notice_until_1="00:00")
    server.run(housekeeping.follow_controls())
    page.wait_for("UPS is &lt;late&gt;")
    assert "UPS is &lt;late&gt;" in api.http.get("/").text
    api.ask()
    Controls.objects.update(notice_until=timezone.now())
    api.ask()
    until(lambda: not runner.runs)
    contexts = [message["content"][0]["text"] for message in claude.calls[1].body["messages"][::2]]
    assert ["Notice from the shop: UPS is &lt;late>" in context for context in contexts] == [True, False]
    assert "UPS is" not in api.http.get("/").text
    assert limits.shop_spend() == Decimal(2)


def test_customers_cannot_reach_the_controls(api):
    assert api.http.post("/admin/chat/controls/1/change/", data={}).status_code in (302, 403)
    assert Controls.current().assistant_on
