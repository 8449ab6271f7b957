"""Joins the chat to a project's ASGI application."""

import re
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from itertools import cycle
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from channels.routing import URLRouter
from django.urls import path, re_path

from chat.consumers import NoSuchSocket, PageConsumer
from chat.turns import housekeeping
from chat.views.streams import CLEANUP

Application = Callable[..., Awaitable[None]]

websocket_urlpatterns = [path("ws/c/<uuid:conversation_id>/", PageConsumer.as_asgi())]

_MAY_STREAM = re.compile(
    r"/(api/conversations|c|chat/conversation|chat/case)/[0-9a-f-]{36}/(messages|retry|events|live)/$"
    r"|/chat/case/live/$"
)
# Django would give each stream a thread for as long as it lasts. Theirs only run middleware, so they share.
_stream_threads = cycle([ThreadPoolExecutor(1, thread_name_prefix="chat-stream") for _ in range(4)])


def with_chat(django_application: Application) -> Application:
    sockets = URLRouter([*websocket_urlpatterns, re_path("", NoSuchSocket.as_asgi())])

    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        housekeeping.start()
        if scope["type"] == "websocket":
            await sockets(scope, receive, send)
            return
        async with AsyncExitStack() as cleanup:
            if _MAY_STREAM.search(scope.get("path", "")):
                await cleanup.enter_async_context(ThreadSensitiveContext(executor=next(_stream_threads)))
            await django_application({**scope, CLEANUP: cleanup}, receive, send)

    return application
