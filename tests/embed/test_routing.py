"""`with_chat` around a project's own ASGI application."""

from uuid import uuid4

import pytest
from django.conf.urls.i18n import i18n_patterns
from django.core.asgi import get_asgi_application
from django.urls import include, path

from chat import routing

urlpatterns = i18n_patterns(path("help/", include("chat.urls")))


async def live_through(make_project, monkeypatch):
    log, events = [], iter(["lifespan.startup", "lifespan.shutdown"])

    async def note(what):
        log.append(what)

    async def receive():
        return {"type": next(events)}

    monkeypatch.setattr(routing.housekeeping, "start", lambda: log.append("chores"))
    monkeypatch.setattr(routing.runner, "drain", lambda: note("drain"))
    monkeypatch.setattr(routing, "close_client", lambda: note("close"))
    application = routing.with_chat(make_project(log))
    await application({"type": "lifespan"}, receive, lambda message: note(message["type"].split(".")[-1]))
    return log


async def test_lifespan_is_answered_for_a_project_that_has_none(monkeypatch):
    log = await live_through(lambda log: get_asgi_application(), monkeypatch)
    assert log == ["chores", "complete", "drain", "close", "complete"]


async def test_a_project_keeps_its_lifespan_and_replies_drain_before_it_shuts_down(monkeypatch):
    def make_project(log):
        async def project(scope, receive, send):
            for step in ("open shop", "shut shop"):
                event = await receive()
                log.append(step)
                await send({"type": f"{event['type']}.complete"})

        return project

    log = await live_through(make_project, monkeypatch)
    assert log == ["chores", "open shop", "complete", "drain", "close", "shut shop", "complete"]


@pytest.mark.urls(__name__)
def test_the_socket_is_found_below_a_language_prefix():
    socket = f"ws/c/{uuid4()}/"
    found = [routing._our_part(prefix + socket) for prefix in ("/pt/help/", "/en/help/", "/pt/", "/")]
    assert found == [socket, socket, "", ""]
