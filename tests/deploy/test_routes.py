"""Walks every route and socket of the real server as each kind of visitor. `routes.py` says who gets in."""

import re
from contextlib import suppress

import pytest
from allauth.account.models import EmailAddress
from django.apps import apps
from django.contrib.admindocs.views import simplify_regex
from django.contrib.contenttypes.models import ContentType
from django.urls import URLResolver, get_resolver
from django.utils import timezone
from websockets.exceptions import InvalidStatus

from chat import models, roles
from chat.routing import websocket_urlpatterns
from tests.deploy import routes
from tests.deploy.routes import ROUTES
from tests.support.staff import make_exchange, make_staff

# Dana's, with who may come across them in the admin. In the chat, only she may.
WORDS, ITEM, ADDRESS = "my-private-words", "Trail shoes", "dana@example.com"
READERS = {
    WORDS: routes.READ_CHATS | routes.ERASE,
    ITEM: routes.READ_CHATS | routes.ERASE | routes.MANAGE,
    ADDRESS: routes.STAFF,
}


def served(patterns, prefix=""):
    for pattern in patterns:
        text = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from served(pattern.url_patterns, text)
        else:
            yield re.sub(r"<\w+:", "<", simplify_regex(text)).replace("\\", "")


def test_the_table_knows_every_route_and_role():
    assert set(served([*get_resolver().url_patterns, *websocket_urlpatterns])) == set(ROUTES)
    assert set(roles.ROLES) == routes.ROLES


@pytest.fixture
def users(server, dana, omar, sam):
    staff = {group: make_staff(f"staff{number}", group) for number, group in enumerate(roles.ROLES)}
    return {"stranger": None, "omar": omar, **staff, "superuser": sam, "dana": dana}


@pytest.fixture
def fill(users, dana, settings, tmp_path):
    """Stores one of everything, and gives the function that puts their ids into a route."""
    (logo := tmp_path / "logo.svg").write_text("<svg/>")
    settings.CHAT_SHOP_LOGO = logo
    reply = make_exchange(dana, WORDS, WORDS, title=WORDS)
    place = {"conversation": reply.conversation}
    question = reply.conversation.messages.get(role="customer")
    photo = models.Photo.objects.create(customer=dana, message=question, width=1, height=1, jpeg=b"")
    article = models.Article.objects.create(title="Returns", slug="returns", body="Free.", published=True)
    upload = models.OrderUpload.objects.create(user=users["Order managers"], written_at=timezone.now())
    models.Case.objects.create(
        **place, opened_by="customer", reason=WORDS, outcome="resolved", closed_at=timezone.now()
    )
    models.MissedSearch.objects.create(**place, query=WORDS)
    models.Reading.objects.create(action="search")
    models.OrderImport.objects.create(file_name="orders.csv")
    models.ErasureRequest.objects.create(customer=dana)
    EmailAddress.objects.create(user=dana, email=dana.email)
    models.Controls.current().save()
    values = {
        "conversation_id": reply.conversation_id,
        "reply_id": reply.pk,
        "photo_id": photo.pk,
        "id": dana.pk,
        "content_type_id": ContentType.objects.get_for_model(article).pk,
        "slug": article.slug,
        "form": "jsonl",
        "app_label": "chat",
        "url": "missing/",
    }

    def value(name, route):
        if name in values:
            return values[name]
        if route.startswith(("/admin/r/", "/admin/chat/orderimport/upload/")):
            return (article if "/r/" in route else upload).pk
        # The first of each model is Dana's.
        return apps.get_model(*route.split("/")[2:4])._default_manager.order_by("pk")[0].pk

    return lambda route: re.sub(r"<(\w+)>", lambda name: str(value(name[1], route)), route)


def knock(script, visit, path, fill):
    """The status, or "refused", and as much of the answer as comes without waiting."""
    if visit.method == "SOCKET":
        script.id = path.split("/")[3]
        with suppress(InvalidStatus), script.socket():
            return 101, ""
        return "refused", ""
    request = dict(visit.request)
    if "data" in request:
        request["data"] = {name: fill(value) for name, value in request["data"].items()}
    with script.http.stream(visit.method, path, **request) as response:
        is_stream = response.headers.get("Content-Type", "").startswith("text/event-stream")
        text = "" if is_stream else response.read().decode(errors="replace")
    to_sign_in = response.headers.get("Location", "").startswith(("/accounts/login/", "/admin/login/"))
    return "refused" if to_sign_in or response.status_code in (401, 403, 404) else response.status_code, text


def test_each_visitor_gets_what_the_table_says_and_sees_no_more(users, fill, script_for, caplog):
    # Each of a thousand refusals would be logged with a traceback.
    caplog.set_level("ERROR", "django.request")
    scripts = {name: script_for(user) for name, user in users.items()}
    wrong, seen = [], set()
    for route, visits in ROUTES.items():
        path = fill(route)
        for visit in visits:
            for name, script in scripts.items():
                status, text = knock(script, visit, path, fill)
                turned_away = 302 if name in visit.diverted else "refused"
                expected = visit.status if name in visit.who else turned_away
                if status != expected:
                    wrong.append(f"{visit.method} {route} as {name}: {status}, not {expected}")
                for secret in filter(text.__contains__, READERS):
                    seen.add(secret)
                    may_see = READERS[secret] if route.startswith("/admin/") else routes.OWNER
                    if name not in may_see & visit.who:
                        wrong.append(f"{visit.method} {route} shows {name} {secret!r}")
    assert not wrong, "\n".join(wrong)
    assert seen == set(READERS)
