import socket

import pytest

from chat import mail
from chat.models import Alert, Conversation, Mail


def subjects():
    return list(Alert.objects.order_by("pk").values_list("subject", flat=True))


def test_a_mail_says_that_it_is_automatic_and_where_to_answer(db, mailbox, settings):
    settings.CHAT_SHOP_EMAIL = "hello@shop.example"
    mail.queue(["dana@example.com"], "News", "Text")
    [message] = mailbox.to("dana@example.com")
    assert message["Auto-Submitted"] == "auto-generated"
    assert message["Reply-To"] == "hello@shop.example"


@pytest.mark.parametrize(
    ("sender", "domain"),
    [
        ("Our shop <support@shop.example>", "shop.example"),
        ("support@bücher.example", "xn--bcher-kva.example"),
        ("webmaster@localhost", "help.shop.example"),
    ],
)
def test_a_message_id_names_the_shop_and_not_the_machine(db, mailbox, settings, sender, domain):
    settings.DEFAULT_FROM_EMAIL, settings.CHAT_PUBLIC_URL = sender, "https://help.shop.example"
    mail.send(["dana@example.com"], "News", "Text")
    assert mailbox.received[0]["Message-ID"].endswith(f"@{domain}>")


@pytest.mark.parametrize("command", ["MAIL", "RCPT", "DATA"])
def test_a_permanent_refusal_is_not_retried_and_staff_are_told(dana, mailbox, command, caplog):
    mailbox.replies[command] = f"550 {dana.email} is unknown"
    mail.queue([dana.email], "News", "Text", about=Conversation.objects.create(customer=dana))
    mail.send_due()
    assert not Mail.objects.exists()
    assert subjects() == ["A customer was not told of a reply"]
    assert dana.email not in Alert.objects.get().body + caplog.text


@pytest.mark.parametrize(
    ("command", "reply"), [("RCPT", "450 Greylisted"), ("DATA", "451 Later"), ("MAIL", "530 Sign in first")]
)
def test_a_refusal_that_can_pass_is_retried(db, mailbox, command, reply):
    mailbox.replies[command] = reply
    mail.queue(["dana@example.com"], "News", "Text")
    assert mailbox.to("dana@example.com") == []
    mailbox.replies.clear()
    assert len(mailbox.to("dana@example.com")) == 1
    assert subjects() == []


def test_an_alert_outlasts_the_last_retry_of_its_mail(sam, mailbox):
    mailbox.refusing = True
    mail.alert_staff("The roof leaks")
    Mail.objects.update(attempts=mail.MAX_ATTEMPTS - 1)
    mail.send_due()
    assert not Mail.objects.exists()
    assert subjects() == ["The roof leaks", "A mail to staff was not delivered"]


def test_a_silent_server_is_waited_for_once_even_where_no_timeout_is_set(db, mailbox, settings, monkeypatch):
    monkeypatch.setattr(mail, "TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], None
        mail.queue(["first@example.com", "second@example.com"], "News", "Text")
        mail.send_due()
    assert sorted(Mail.objects.values_list("attempts", flat=True)) == [0, 1]
    assert subjects() == ["Mail cannot be sent"]
