"""A real SMTP server on loopback."""

from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import MISSING
from django.utils import timezone

from chat import mail
from chat.models import Mail
from tests.support.ports import free_port


class Mailbox:
    def __init__(self, settings):
        self.received, self.refusing = [], False
        # An SMTP reply by command, such as {"RCPT": "550 No such user"}.
        self.replies = {}
        self._server = Controller(self, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
        self._server.start()
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", self._server.port

    async def handle_MAIL(self, server, session, envelope, address, options):
        return self.replies.get("MAIL", MISSING)

    async def handle_RCPT(self, server, session, envelope, address, options):
        return self.replies.get("RCPT", MISSING)

    async def handle_DATA(self, server, session, envelope):
        if "DATA" in self.replies:
            return self.replies["DATA"]
        if self.refusing:
            return "451 Try again later"
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def offer_sign_in(self):
        """It knows no password, so every attempt fails."""
        self._server.SMTP_kwargs["auth_require_tls"] = False

    def to(self, address):
        """What has reached the address, once every delay and retry wait is skipped."""
        Mail.objects.update(due_at=timezone.now())
        mail.send_due()
        return [message for message in self.received if message["To"] == address]

    def close(self):
        self._server.stop()
