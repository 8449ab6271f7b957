"""What the app needs from the Django project around it. Each fault comes with its cure."""

import re
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.models import PermissionsMixin
from django.contrib.staticfiles.storage import HashedFilesMixin, staticfiles_storage
from django.core.checks import CheckMessage, Error, Warning, register
from django.db import DEFAULT_DB_ALIAS, connection, router
from django.template import TemplateDoesNotExist, loader
from django.urls import NoReverseMatch, reverse
from django.utils.module_loading import import_string

APPS = ("admin", "auth", "contenttypes", "sessions", "staticfiles")
MIDDLEWARE = (
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
)


@register("chat")
def check_project(**kwargs: Any) -> list[CheckMessage]:
    faults = [*_missing_parts(), *_unfit_settings(), *_unfit_database()]
    return [
        *(Error(message, cure, id="chat.E010") for message, cure in faults),
        *(Warning(message, cure, id="chat.W010") for message, cure in _drawbacks()),
    ]


@register("chat", deploy=True)
def check_address(**kwargs: Any) -> list[CheckMessage]:
    if getattr(settings, "CHAT_PUBLIC_URL", ""):
        return []
    cure = "Set it to the site's origin, such as https://shop.example.com."
    return [Warning("Links in the chat's emails need CHAT_PUBLIC_URL.", cure, id="chat.W011")]


def _missing_parts() -> Iterator[tuple[str, str]]:
    for name in APPS:
        if not apps.is_installed(f"django.contrib.{name}"):
            yield f"The chat needs django.contrib.{name}.", "Add it to INSTALLED_APPS."
    used = [one for one in map(import_string, settings.MIDDLEWARE) if isinstance(one, type)]
    for path in MIDDLEWARE:
        if not any(issubclass(one, import_string(path)) for one in used):
            yield f"The chat needs {path}.", "Add it, or a subclass, to MIDDLEWARE."
    if not _has_address("chat:new"):
        yield "The chat has no address.", 'Add path("support/", include("chat.urls")) to your URLs.'
    if not _has_address("admin:chat_case_changelist"):
        yield (
            "The staff pages have no address.",
            'Add path("admin/", admin.site.urls). Make an AdminSite of your own the default_site.',
        )
    try:
        loader.get_template("chat/chat.html")
    except TemplateDoesNotExist:
        yield (
            "The chat's templates are not found.",
            "Set APP_DIRS in TEMPLATES, and install the built package.",
        )
    users = get_user_model()
    if not (issubclass(users, PermissionsMixin) and hasattr(users, "is_staff")):
        yield "Staff rights need Django's permissions.", "Give the user model PermissionsMixin and is_staff."


def _has_address(name: str) -> bool:
    try:
        return bool(reverse(name))
    except NoReverseMatch:
        return False


def _unfit_settings() -> Iterator[tuple[str, str]]:
    if not settings.USE_TZ:
        yield "Leases and daily budgets need times that know their zone.", "Set USE_TZ = True."
    if settings.USE_THOUSAND_SEPARATOR:
        yield (
            "USE_THOUSAND_SEPARATOR would put separators into the ids in the chat's markup.",
            'Turn it off, and group your own numbers with floatformat:"g" or intcomma.',
        )
    if (settings.FORCE_SCRIPT_NAME or "").strip("/"):
        yield (
            "Links made outside a request, as in replies and mail, would lack FORCE_SCRIPT_NAME.",
            "Remove it, and put the prefix in your URL patterns.",
        )


def _unfit_database() -> Iterator[tuple[str, str]]:
    if connection.vendor not in ("sqlite", "postgresql"):
        yield f"The chat does not run on {connection.display_name}.", "Use PostgreSQL or SQLite."
    mode = connection.settings_dict["OPTIONS"].get("transaction_mode") or ""
    if connection.vendor == "sqlite" and mode.upper() not in ("IMMEDIATE", "EXCLUSIVE"):
        yield (
            'Replies that are saved at the same time would fail with "database is locked".',
            'Give the database the OPTIONS {"transaction_mode": "IMMEDIATE", "timeout": 60, '
            '"init_command": "PRAGMA journal_mode=WAL"}.',
        )
    models = list(apps.get_app_config("chat").get_models())
    used = {route(model) for model in models for route in (router.db_for_read, router.db_for_write)}
    if used != {DEFAULT_DB_ALIAS}:
        yield (
            "The chat must read and write its tables in the default database.",
            'Have your routers answer "default" for the app label "chat".',
        )


def _drawbacks() -> Iterator[tuple[str, str]]:
    imports_orders = not getattr(settings, "CHAT_ORDER_SOURCE", "")
    if imports_orders and getattr(settings, "CHAT_EMAILS_VERIFIED", None) is None:
        yield (
            "Imported orders stay without an owner where an account's email address is not proven.",
            "Set CHAT_EMAILS_VERIFIED = True if your site verifies every address before it saves it on an "
            "account, and False if it does not.",
        )
    if re.match(r"https?://[^/]+/.", getattr(settings, "CHAT_PUBLIC_URL", "") or ""):
        yield (
            "CHAT_PUBLIC_URL has a path, and links in emails would add the chat's own to it.",
            "Give only the scheme and host.",
        )
    init_command = connection.settings_dict["OPTIONS"].get("init_command", "")
    if re.search(r"synchronous\W+(off|normal|0|1)\b", init_command, re.IGNORECASE):
        yield (
            "A power cut can lose a message that a customer saw accepted.",
            "Take PRAGMA synchronous out of the database's init_command, or set it to FULL.",
        )
    if settings.SESSION_ENGINE.endswith(".signed_cookies"):
        yield (
            "A session in a cookie cannot be revoked, so an open chat outlives signing out.",
            "Use a SESSION_ENGINE that keeps sessions in the database or a cache.",
        )
    if not apps.is_installed("django.contrib.staticfiles") or not settings.STATIC_URL:
        return
    storage: Any = staticfiles_storage
    if isinstance(storage, HashedFilesMixin) and not storage.support_js_module_import_aggregation:
        yield (
            "The chat's scripts import each other by unhashed names, which browsers may keep too long.",
            "Subclass your static storage with support_js_module_import_aggregation = True.",
        )
    if "//" in settings.STATIC_URL:
        yield (
            "Browsers take the chat's icons only from the page's own origin, and its scripts only with CORS.",
            "Serve STATIC_URL under a path of the site.",
        )
