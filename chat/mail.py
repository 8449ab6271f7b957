"""Sends email from a table, so that a mail server's failure loses nothing and holds nobody up."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from email.utils import make_msgid, parseaddr
from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPSenderRefused
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.mail import EmailMessage, get_connection
from django.urls import reverse
from django.utils import timezone
from django.utils.encoding import punycode

from chat import alerts
from chat.conf import conf
from chat.models import Conversation, Mail

logger = logging.getLogger(__name__)

LONGEST_WAIT_MINUTES = 60
# About three days.
MAX_ATTEMPTS = 80
# For a project that sets no EMAIL_TIMEOUT, where Django would wait for ever.
TIMEOUT_SECONDS = 20
# The server wants a password. That is the operator's to mend, so the mail waits.
SIGN_IN_REQUIRED = 530
MAIL_IS_DOWN = "mail is down"


def is_configured() -> bool:
    return settings.EMAIL_BACKEND != "django.core.mail.backends.dummy.EmailBackend"


def link(path: str) -> str:
    return (conf().public_url or conf().local_url).rstrip("/") + path


def address_of(user: Any) -> str:
    return getattr(user, user.get_email_field_name(), "") or ""


def staff_addresses() -> list[str]:
    users = get_user_model()
    fallback = (user for user in users._default_manager.filter(is_superuser=True) if user.is_active)
    return list(conf().staff_emails) or [address_of(user) for user in fallback]


def queue(
    recipients: Iterable[str],
    subject: str,
    body: str,
    *,
    about: Conversation | None = None,
    delay: timedelta = timedelta(),
) -> None:
    """Call it in the transaction that stores the news, so that both happen or neither."""
    if is_configured():
        one_line = " ".join(subject.split())[:200]
        Mail.objects.bulk_create(
            Mail(
                recipient=one, subject=one_line, body=body, conversation=about, due_at=timezone.now() + delay
            )
            for one in recipients
            if one
        )


def alert_staff(subject: str, body: str = "", *, key: str = "", path: str = "", permission: str = "") -> None:
    """Show it in the admin, and mail it. `alerts.show` says what `key` does."""
    if alerts.show(subject, body, key=key, path=path, permission=permission):
        text = "\n\n".join(filter(None, [body.strip(), path and link(path)]))
        queue(staff_addresses(), f"{conf().shop_name}: {subject}", f"{text}\n")


def send(recipients: list[str], subject: str, body: str) -> None:
    """At once. Every mail leaves through here."""
    EmailMessage(
        subject,
        body,
        to=recipients,
        reply_to=[conf().shop_email] if conf().shop_email else None,
        # So that an out-of-office responder does not answer.
        headers={"Auto-Submitted": "auto-generated", "Message-ID": make_msgid(domain=_our_domain())},
        connection=get_connection(timeout=settings.EMAIL_TIMEOUT or TIMEOUT_SECONDS),
    ).send()


def _our_domain() -> str:
    """Django would take the machine's name, which spam filters distrust and strangers need not know."""
    sender = parseaddr(str(settings.DEFAULT_FROM_EMAIL))[1].rpartition("@")[2]
    return punycode(sender if "." in sender else urlsplit(conf().public_url).hostname or sender)


def send_due() -> None:
    for mail in Mail.objects.filter(due_at__lte=timezone.now()).order_by("due_at")[:20]:
        wait = timedelta(minutes=min(2**mail.attempts, LONGEST_WAIT_MINUTES))
        # Postponing it first claims it against other processes, and is the retry if sending fails.
        unclaimed = Mail.objects.filter(pk=mail.pk, attempts=mail.attempts)
        if not unclaimed.update(attempts=mail.attempts + 1, due_at=timezone.now() + wait):
            continue
        try:
            send([mail.recipient], mail.subject, mail.body)
        # Backends other than SMTP have errors of their own.
        except Exception as error:
            _note_failure(mail, error)
            if isinstance(error, OSError) and not _status(error):
                # The server did not answer. A process that is stopping must not wait as long for each mail.
                return
        else:
            mail.delete()
            alerts.settle(MAIL_IS_DOWN)


def _note_failure(mail: Mail, error: Exception) -> None:
    logger.warning("Mail %s was not sent, attempt %s: %s", mail.pk, mail.attempts + 1, cause_of(error))
    if _is_final(error) or mail.attempts + 1 >= MAX_ATTEMPTS:
        _give_up(mail, cause_of(error))
    else:
        note_outage(error)


def note_outage(error: Exception) -> None:
    # One address that is refused says nothing about the others.
    if not isinstance(error, SMTPRecipientsRefused):
        cure = f"The cause: {cause_of(error)}. Check the mail server and its settings."
        alerts.show("Mail cannot be sent", cure, key=MAIL_IS_DOWN)


def _give_up(mail: Mail, cause: str) -> None:
    if mail.conversation_id:
        alerts.show(
            "A customer was not told of a reply",
            f"The mail to them was not delivered: {cause}.",
            path=reverse("admin:chat_conversation_change", args=[mail.conversation_id]),
            permission="chat.view_conversation",
        )
    else:
        cure = f"The cause: {cause}. Check the mail server and the addresses of staff."
        alerts.show("A mail to staff was not delivered", cure, key="staff mail")
    mail.delete()


def cause_of(error: Exception) -> str:
    """Never the error's text: a server may quote the address or the message, and a codec the password."""
    return f"{type(error).__name__} {_status(error) or ''}".strip()


def _status(error: Exception) -> int:
    if isinstance(error, SMTPRecipientsRefused):
        return min((status for status, _ in error.recipients.values()), default=0)
    return getattr(error, "smtp_code", 0)


def _is_final(error: Exception) -> bool:
    is_about_the_mail = isinstance(error, SMTPRecipientsRefused | SMTPSenderRefused | SMTPDataError)
    return is_about_the_mail and _status(error) >= 500 and _status(error) != SIGN_IN_REQUIRED
