"""Gets a code to its customer, outside the request: whether there is one must not show in the answer."""

import logging
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.db import connection
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from chat import alerts, mail
from chat.conf import conf
from chatsite.sign_in.addresses import customer_with

logger = logging.getLogger(__name__)

CODE_MINUTES = 10
CONSOLE_BACKEND = "django.core.mail.backends.console.EmailBackend"

# Not chat.mail's table, which would store the code and go on retrying long after it has expired.
senders = ThreadPoolExecutor(4, thread_name_prefix="sign-in-mail")


def prints_codes() -> bool:
    return getattr(settings, "IS_DEMO", False)


def is_available() -> bool:
    return prints_codes() or (mail.is_configured() and settings.EMAIL_BACKEND != CONSOLE_BACKEND)


def send_later(email: str, code: str) -> None:
    """Writes the mail here, where the customer's language is active."""
    shop = conf().shop_name
    subject = " ".join((_("Your sign-in code for %(shop)s") % {"shop": shop}).split())
    body = render_to_string("account/email/code.txt", {"shop": shop, "code": code, "minutes": CODE_MINUTES})
    senders.submit(_send, email, code, subject, body)


def _send(email: str, code: str, subject: str, body: str) -> None:
    try:
        customer = customer_with(email)
        if prints_codes():
            found = f"Sign-in code for {email}: {code}"
            print(found if customer else f"No code for {email}: no one customer has it.", flush=True)
        elif customer:
            mail.send([customer.email], subject, body)
            alerts.settle(mail.MAIL_IS_DOWN)
    except Exception as error:
        logger.error("A sign-in code was not sent. Check EMAIL_URL. %s", mail.cause_of(error))
        mail.note_outage(error)
    finally:
        connection.close()
