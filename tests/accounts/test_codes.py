import re
import smtplib
import time
from types import SimpleNamespace

import pytest
from django.contrib.auth import get_user
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from chat import mail
from chat.models import Alert
from chatsite.sign_in import delivery
from tests.support.cast import PASSWORD

ASK, CONFIRM = "/accounts/login/code/", "/accounts/login/code/confirm/"
CODE = r"[A-Z0-9]{4}-[A-Z0-9]{4}"
DUMMY_BACKEND = "django.core.mail.backends.dummy.EmailBackend"


@pytest.fixture(autouse=True)
def deliver(monkeypatch, db):
    """Holds the senders' work until it is called, and then does it in the test's transaction."""
    held = []
    monkeypatch.setattr(delivery, "senders", SimpleNamespace(submit=lambda *job: held.append(job)))
    monkeypatch.setattr(delivery, "connection", SimpleNamespace(close=lambda: None))

    def run():
        while held:
            function, *arguments = held.pop(0)
            function(*arguments)

    return run


@pytest.fixture
def code_for(client, deliver, mailoutbox):
    def ask(email):
        client.post(ASK, {"email": email})
        deliver()
        return re.search(CODE, mailoutbox[-1].body)[0]

    return ask


def test_an_imported_customer_signs_in_and_lands_where_they_were_going(client, imported, deliver, mailoutbox):
    page = client.get("/?order=1042", follow=True).text
    assert page.index("Email me a code") < page.index('name="password"')
    assert page.count('name="next" value="/?order=1042"') == 2
    page = client.post(ASK, {"email": " kim@EXAMPLE.com ", "next": "/?order=1042"}, follow=True).text
    assert 'name="next" value="/?order=1042"' in page
    assert mailoutbox == []
    deliver()
    [mail] = mailoutbox
    assert mail.to == ["Kim@example.com"]
    typed = re.search(CODE, mail.body)[0].lower().replace("-", " ")
    assert client.post(CONFIRM, {"code": typed, "next": "/?order=1042"}).url == "/?order=1042"
    assert get_user(client) == imported
    assert client.get("/accounts/email/").status_code == 404


def test_a_code_works_once_in_one_browser_and_leaves_the_password_alone(client, dana, code_for):
    code, other = code_for(dana.email), Client()
    other.post(ASK, {"email": dana.email})
    other.post(CONFIRM, {"code": code})
    assert get_user(other).is_anonymous
    assert client.post(CONFIRM, {"code": code, "next": "https://elsewhere.example/"}).url == "/"
    assert get_user(client).check_password(PASSWORD)
    client.post("/accounts/logout/")
    client.post(CONFIRM, {"code": code})
    assert get_user(client).is_anonymous


@pytest.mark.parametrize("cause", ["age", "guesses", "new address"])
def test_a_code_stops_working(client, imported, code_for, monkeypatch, cause):
    code = code_for(imported.email)
    if cause == "age":
        monkeypatch.setattr("chatsite.sign_in.codes.time", SimpleNamespace(time=lambda: time.time() + 601))
    elif cause == "guesses":
        for _ in range(5):
            assert "Incorrect code" in client.post(CONFIRM, {"code": "wrong"}).text
    else:
        imported.email = "new@example.com"
        imported.save()
    assert "no longer works" in client.post(CONFIRM, {"code": code}).text
    assert get_user(client).is_anonymous


def test_no_code_goes_to_an_address_that_opens_no_account(client, barred, deliver, mailoutbox):
    client.post(ASK, {"email": "kim@example.com"})
    deliver()
    assert mailoutbox == []
    client.post(CONFIRM, {"code": client.session["sign_in_code"]["code"]})
    assert get_user(client).is_anonymous


def test_a_customer_and_a_stranger_get_the_same_pages_throttling_and_work(imported):
    def visit(email):
        client = Client()
        with CaptureQueriesContext(connection) as queries:
            pages = [client.post(ASK, {"email": email}, follow=True) for _ in range(4)]
            pages += [client.post(CONFIRM, {"code": "wrong"}) for _ in range(6)]
        assert not any("auth_user" in query["sql"] for query in queries)
        return [(page.status_code, re.sub(rf'{email}|value="\w{{64}}"', "", page.text)) for page in pages]

    seen = visit("kim@example.com")
    assert seen == visit("nobody@example.com")
    assert [status for status, _ in seen[:4]] == [200, 200, 200, 429]


def test_a_mail_failure_is_logged_without_the_code(client, imported, deliver, monkeypatch, caplog, capsys):
    def refuse(recipients, subject, body):
        raise smtplib.SMTPDataError(554, body)

    monkeypatch.setattr("chat.mail.send", refuse)
    client.post(ASK, {"email": imported.email})
    deliver()
    assert "SMTPDataError 554" in caplog.text
    assert client.session["sign_in_code"]["code"] not in caplog.text + "".join(capsys.readouterr())


@pytest.mark.parametrize("backend", [DUMMY_BACKEND, delivery.CONSOLE_BACKEND])
def test_without_a_mail_server_there_are_no_codes(client, settings, backend):
    settings.EMAIL_BACKEND = backend
    assert "Email me a code" not in client.get("/accounts/login/").text
    assert client.post(ASK, {"email": "kim@example.com"}).status_code == 404


def test_serve_refuses_to_mail_to_the_console(settings):
    settings.EMAIL_BACKEND = delivery.CONSOLE_BACKEND
    with pytest.raises(SystemCheckError, match="Give a mail server"):
        call_command("serve", "--port=-1", skip_checks=False)


def test_the_demo_prints_the_code_and_says_so(client, imported, settings, deliver, capsys):
    settings.IS_DEMO, settings.EMAIL_BACKEND = True, DUMMY_BACKEND
    assert "in its terminal" in client.post(ASK, {"email": imported.email}, follow=True).text
    deliver()
    client.post(CONFIRM, {"code": re.search(CODE, capsys.readouterr().out)[0]})
    assert get_user(client) == imported


def test_a_code_that_is_sent_ends_the_alert_that_mail_is_down(imported, code_for):
    mail.note_outage(ConnectionRefusedError())
    code_for(imported.email)
    assert not Alert.objects.exists()
