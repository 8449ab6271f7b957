"""Sign-in settings that are unsafe or incomplete stop the start."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import Error

from chatsite.sign_in.delivery import CONSOLE_BACKEND


def check_sign_in(**kwargs: Any) -> list[Error]:
    return [Error(message, hint, id="chatsite.E001") for message, hint in _problems()]


def _problems() -> Iterator[tuple[str, str]]:
    if settings.EMAIL_BACKEND == CONSOLE_BACKEND:
        yield (
            "EMAIL_URL names the console, which would put customers' sign-in codes in the log.",
            "Give a mail server, such as smtp+tls://user:password@mail.example.com:587, or leave it unset. "
            "`orderline demo` prints codes.",
        )
    given = [settings.OIDC[name] for name in ("url", "client_id", "secret")]
    if any(given) and not all(given):
        yield (
            "OpenID Connect is half set up.",
            "Set OIDC_URL, OIDC_CLIENT_ID and OIDC_CLIENT_SECRET, or none.",
        )
    url = urlsplit(settings.OIDC["url"])
    is_local = url.scheme == "http" and url.hostname in ("localhost", "127.0.0.1", "::1")
    if settings.OIDC["url"] and not (is_local or (url.scheme == "https" and url.hostname)):
        yield (
            "OIDC_URL is not an https address, so the provider's answers could be forged.",
            "Give the issuer's address, such as https://id.example.com.",
        )
