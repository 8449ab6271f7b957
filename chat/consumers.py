"""The page's WebSocket."""

import asyncio
import io
import json
import logging
from contextlib import ExitStack
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from django.utils import translation

from chat import access, sessions
from chat.background import run_db
from chat.conf import conf
from chat.refusals import DATABASE_OUTAGE, Refusal
from chat.views import actions
from chat.views.frames import Page, open_page
from chat.views.language import page_language
from chat.views.streams import beat, with_beats

logger = logging.getLogger(__name__)

# Close codes mirror HTTP statuses.
TRY_AGAIN = 4503


def from_our_page(request: ASGIRequest) -> bool:
    """Browsers send cookies with a socket that any site opens, so the origin must be ours in full."""
    origin = request.headers.get("Origin", "").lower()
    if conf().public_url:
        public = urlsplit(conf().public_url.lower())
        default_port = {"http": ":80", "https": ":443"}[public.scheme]
        return origin == f"{public.scheme}://{public.netloc}".removesuffix(default_port)
    try:
        return origin == f"{'https' if request.is_secure() else 'http'}://{request.get_host().lower()}"
    except DisallowedHost:
        return False


class PageConsumer(AsyncWebsocketConsumer):
    # No layer has this name. A watcher reads its process's feeds, so a socket needs no channel.
    channel_layer_alias = "unused"

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        # Not in disconnect(), which is skipped after an exception and at shutdown.
        with ExitStack() as self._cleanup:
            await super().__call__(scope, receive, send)

    async def dispatch(self, message: dict[str, Any]) -> None:
        # The base class would first queue for the one thread that every socket in the process shares.
        await getattr(self, message["type"].replace(".", "_"))(message)

    async def connect(self) -> None:
        self._page: Page | None = None
        scheme = "https" if self.scope.get("scheme") == "wss" else "http"
        request = ASGIRequest({**self.scope, "method": "GET", "scheme": scheme}, io.BytesIO())
        conversation_id = self.scope["url_route"]["kwargs"]["conversation_id"]
        if not from_our_page(request):
            await self.close()
            return
        translation.activate(page_language(request))
        try:
            sign_in = await run_db(sessions.authenticate, request.COOKIES.get(settings.SESSION_COOKIE_NAME))
            await run_db(access.conversation, sign_in.customer, conversation_id)
        except (Refusal, *DATABASE_OUTAGE):
            await self.close()
            return
        await self.accept()
        sign_in = replace(sign_in, is_lasting=True)
        try:
            self._page = self._cleanup.enter_context(open_page(sign_in, conversation_id, request.GET))
        except Refusal as refusal:
            await self.send(json.dumps({"error": refusal.payload()}))
            await self.close(4000 + refusal.status)
            return
        # A task of its own: a consumer handles one message at a time, and Stop must get through.
        self._cleanup.callback(asyncio.create_task(self._send_frames(self._page)).cancel)

    async def _send_frames(self, page: Page) -> None:
        try:
            async for frame in with_beats(page.watcher, page.frames()):
                await self.base_send({"type": "websocket.send", "text": frame})
        except Exception:
            logger.exception("Socket failed: conversation=%s", page.watcher.conversation_id)
            await self.close(TRY_AGAIN)
        else:
            await self.close(TRY_AGAIN if page.watcher.replaced else 4401)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self._page:
            watcher = self._page.watcher
            # The receipt may take a while, and the page would take that for a dead connection.
            await self.send(beat(watcher))
            receipt = await actions.perform(
                watcher.sign_in, watcher.conversation_id, text_data or bytes_data or ""
            )
            await self.send(json.dumps(receipt))


class NoSuchSocket(AsyncWebsocketConsumer):
    async def connect(self) -> None:
        await self.close()
