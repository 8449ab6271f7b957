"""Tells the event loop of every process that something was stored. News can get lost on the way."""

import asyncio
import secrets
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from django.db import transaction

Handler = TypeVar("Handler", bound=Callable[..., None])

# Names this process, in leases too.
PROCESS = secrets.token_hex(8)

_handlers: dict[str, list[Callable[..., None]]] = {}
# Both are set once the process serves the chat; the second only if there are other processes to tell.
loop: asyncio.AbstractEventLoop | None = None
forward: Callable[[str, dict[str, Any]], None] | None = None


def on(topic: str) -> Callable[[Handler], Handler]:
    """The handler runs on the event loop, with the fields of the news as keyword arguments."""

    def register(handler: Handler) -> Handler:
        _handlers.setdefault(topic, []).append(handler)
        return handler

    return register


def deliver(topic: str, fields: dict[str, Any]) -> None:
    for handler in _handlers.get(topic, ()):
        handler(**fields)


def publish(topic: str, **fields: Any) -> None:
    """On the event loop. The fields must be plain JSON."""
    deliver(topic, fields)
    if forward:
        forward(topic, fields)


def publish_on_commit(topic: str, **fields: Any) -> None:
    """From a thread. A command has no loop, and the servers find its changes in the database."""
    if serving := loop:
        transaction.on_commit(lambda: serving.call_soon_threadsafe(partial(publish, topic, **fields)))
