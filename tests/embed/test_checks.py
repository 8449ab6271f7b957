"""A project that does not suit the chat is told so at start, with the cure."""

import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.conf import settings as site
from django.contrib import admin
from django.core.checks import run_checks
from django.db import connection

from chat.orders.source import OrderSource
from chat.tools import get_order


async def asynchronous(context, arguments): ...


class Unfinished(OrderSource):
    def numbers(self, customer):
        return []


class Replica:
    def db_for_read(self, model, **hints):
        return "replica"


clashing = replace(get_order.tool)
badly_named = replace(get_order.tool, name="my tool")
unvalidated = replace(get_order.tool, name="mine", arguments=dict)
awaited = replace(get_order.tool, name="mine", run=asynchronous)
urlpatterns = []
HASHED = {"staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}}


def complaints():
    return "\n".join(f"{one.msg} {one.hint}" for one in run_checks(tags=["chat"]))


def test_the_stand_alone_site_suits_it():
    assert complaints() == ""


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("CHAT_ORDER_SOURCE", "shop.nowhere.Orders", "No module named 'shop'"),
        ("CHAT_ORDER_SOURCE", f"{__name__}.Unfinished", "abstract method"),
        ("CHAT_ORDER_SOURCE", f"{__name__}.Replica", "lacks methods"),
        ("CHAT_EXTRA_TOOLS", "shop.nowhere.tool", "shop.nowhere.tool: No module named 'shop'"),
        ("CHAT_EXTRA_TOOLS", [f"{__name__}.Replica"], "not a chat.tools.Tool"),
        ("CHAT_EXTRA_TOOLS", [f"{__name__}.clashing"], "another tool is called get_order"),
        ("CHAT_EXTRA_TOOLS", [f"{__name__}.badly_named"], "a name takes"),
        ("CHAT_EXTRA_TOOLS", [f"{__name__}.unvalidated"], "must subclass"),
        ("CHAT_EXTRA_TOOLS", [f"{__name__}.awaited"], "must not be async"),
        ("USE_TZ", False, "Set USE_TZ = True"),
        ("USE_THOUSAND_SEPARATOR", True, "intcomma"),
        ("FORCE_SCRIPT_NAME", "/shop", "put the prefix in your URL patterns"),
        ("MIDDLEWARE", [one for one in site.MIDDLEWARE if "Csrf" not in one], "CsrfViewMiddleware"),
        ("ROOT_URLCONF", __name__, 'include("chat.urls")'),
        ("ROOT_URLCONF", __name__, "admin.site.urls"),
        ("TEMPLATES", [], "APP_DIRS"),
        ("DATABASE_ROUTERS", [Replica()], "routers"),
        ("SESSION_ENGINE", "django.contrib.sessions.backends.signed_cookies", "outlives signing out"),
        ("CHAT_PUBLIC_URL", "https://shop.example.com/support/", "scheme and host"),
        ("STATIC_URL", "https://cdn.example.com/", "own origin"),
    ],
)
def test_a_fault_is_named_with_its_cure(settings, name, value, words):
    setattr(settings, name, value)
    assert words in complaints()


def test_a_deployment_should_know_its_address():
    assert "chat.W011" in [one.id for one in run_checks(tags=["chat"], include_deployment_checks=True)]


def test_hashed_files_should_hash_imports_too(settings, tmp_path):
    settings.STATIC_ROOT, settings.STORAGES = tmp_path, HASHED
    assert "support_js_module_import_aggregation" in complaints()


@pytest.mark.parametrize(
    ("vendor", "words"), [("sqlite", "IMMEDIATE"), ("mysql", "Use PostgreSQL or SQLite")]
)
def test_an_unfit_database_is_refused(monkeypatch, vendor, words):
    # A stand-in: other threads connect with the real settings, and would keep a connection made without them.
    unfit = SimpleNamespace(vendor=vendor, display_name=vendor, settings_dict={"OPTIONS": {}})
    monkeypatch.setattr("chat.host_checks.connection", unfit)
    assert words in complaints()


@pytest.mark.parametrize(("level", "warns"), [("NORMAL", True), ("off", True), ("FULL", False)])
def test_a_database_that_does_not_flush_its_commits_is_warned_of(monkeypatch, level, warns):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "init_command", f"PRAGMA synchronous = {level}")
    assert ("power cut" in complaints()) == warns


def test_the_apps_templates_override_none_of_djangos_or_allauths():
    ours = Path(__file__).parents[2] / "templates"
    names = {path.relative_to(ours).as_posix() for path in ours.rglob("*.html")}
    outside = {name for name in names if not name.startswith(("chat/", "admin/chat/"))}
    admins = {f"admin/{path.name}" for path in Path(admin.__file__).parent.glob("templates/admin/*.html")}
    # The admin looks for these under admin/APP/ too, and a shop may have an app called orders.
    by_app = re.compile(
        r"/(actions|app_index|change_|delete_|object_history|pagination|search_form|submit_line)"
    )
    assert {
        name for name in outside if not name.startswith("admin/") or name in admins or by_app.search(name)
    } == set()
