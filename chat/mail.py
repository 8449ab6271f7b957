"""Sends email from a table, so that a mail server's failure loses nothing and holds nobody up."""

import logging
from collections.abc import Iterable
from datetime import timedelta
from smtplib import SMTPRecipientsRefused
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.mail import send_mail
from django.utils import timezone

from chat.conf import conf
from chat.models import Conversation, Mail

logger = logging.getLogger(__name__)

LONGEST_WAIT_MINUTES = 60
# About three days.
MAX_ATTEMPTS = 80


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


def send_due() -> None:
    for mail in Mail.objects.filter(due_at__lte=timezone.now()).order_by("due_at")[:20]:
        wait = timedelta(minutes=min(2**mail.attempts, LONGEST_WAIT_MINUTES))
        # Postponing it first claims it against other processes, and is the retry if sending fails.
        unclaimed = Mail.objects.filter(pk=mail.pk, attempts=mail.attempts)
        if not unclaimed.update(attempts=mail.attempts + 1, due_at=timezone.now() + wait):
            continue
        try:
            send_mail(mail.subject, mail.body, None, [mail.recipient])
        # Backends other than SMTP have errors of their own.
        except Exception as error:
            # A refusal's text would put the address in the log, and an encoding error's the password.
            is_private = isinstance(error, SMTPRecipientsRefused) or not isinstance(error, OSError)
            cause = type(error).__name__ if is_private else repr(error)
            logger.warning("Mail %s was not sent, attempt %s: %s", mail.pk, mail.attempts + 1, cause)
            if mail.attempts + 1 < MAX_ATTEMPTS:
                continue
        mail.delete()
