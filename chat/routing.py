"""Joins the chat to a project's ASGI application."""

import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from itertools import cycle
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from channels.routing import URLRouter
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.urls import Resolver404, path, resolve
from django.utils import translation

from chat.claude.client import close_client, load_sdk
from chat.consumers import NoSuchSocket, PageConsumer
from chat.turns import housekeeping, runner
from chat.views.streams import CLEANUP

Application = Callable[..., Awaitable[None]]

websocket_urlpatterns = [path("ws/c/<uuid:conversation_id>/", PageConsumer.as_asgi())]

_MAY_STREAM = re.compile(
    r"/(api/conversations|c|chat/conversation|chat/case)/[0-9a-f-]{36}/(messages|retry|events|live)/$"
    r"|/chat/case/live/$"
)
# Django would give each stream a thread for as long as it lasts. Theirs only run middleware, so they share.
_stream_threads = cycle([ThreadPoolExecutor(1, thread_name_prefix="chat-stream") for _ in range(4)])


def may_stream(address: str) -> bool:
    return bool(_MAY_STREAM.search(address))


def with_chat(project: Application) -> Application:
    """`project` is Django's application, or a router around it that has sockets and lifespan of its own."""
    load_sdk()
    sockets = URLRouter(websocket_urlpatterns)
    other_sockets = NoSuchSocket.as_asgi() if isinstance(project, ASGIHandler) else project

    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            await _lifespan(project, scope, receive, send)
            return
        housekeeping.start()
        if scope["type"] == "websocket":
            if ours := _our_part(scope["path"]):
                await sockets({**scope, "path_remaining": ours}, receive, send)
            else:
                await other_sockets(scope, receive, send)
            return
        async with AsyncExitStack() as cleanup:
            if may_stream(scope.get("path", "")):
                await cleanup.enter_async_context(ThreadSensitiveContext(executor=next(_stream_threads)))
            await project({**scope, CLEANUP: cleanup}, receive, send)

    return application


def _our_part(address: str) -> str:
    """The socket lives below the chat's page, wherever the project's URLs put that."""
    prefix, marker, rest = address.rpartition("ws/c/")
    if marker and websocket_urlpatterns[0].pattern.match(marker + rest):
        language = translation.get_language_from_path(prefix) or settings.LANGUAGE_CODE
        with suppress(Resolver404), translation.override(language):
            page = resolve(prefix)
            if (page.app_names[-1:], page.url_name) == (["chat"], "new"):
                return marker + rest
    return ""


async def _lifespan(project: Application, scope: dict[str, Any], receive: Any, send: Any) -> None:
    """We start and stop just before the project does, and answer for it if it takes no such events."""
    project_listens = False

    async def next_event() -> dict[str, Any]:
        nonlocal project_listens
        project_listens = True
        event: dict[str, Any] = await receive()
        if event["type"] == "lifespan.startup":
            housekeeping.start()
        else:
            await runner.drain()
            await close_client()
        return event

    try:
        await project(scope, next_event, send)
    except Exception:
        # An exception is how an ASGI application declines.
        if project_listens:
            raise
    if not project_listens:
        for _ in ("startup", "shutdown"):
            await send({"type": f"{(await next_event())['type']}.complete"})
