"""A stored message holds a reference to each photo, which becomes an image block on the way to Claude."""

import base64
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from chat.claude.history import ApiMessage
from chat.conf import conf
from chat.models import Photo
from chat.photos import limits

_REFERENCE = "photo"
_LEFT_OUT = {"type": "text", "text": "<context>A photo was attached here, but you cannot see it.</context>"}


def reference(photo_id: UUID) -> dict[str, Any]:
    return {"type": _REFERENCE, "id": str(photo_id)}


def _referenced(messages: Iterable[ApiMessage]) -> list[str]:
    return [
        block["id"] for message in messages for block in message["content"] if block["type"] == _REFERENCE
    ]


def budget_share(messages: list[ApiMessage]) -> int:
    """In tokens. High enough that a history within the budget is within the limit on photos too."""
    return len(_referenced(messages)) * max(limits.TOKENS, conf().context_tokens // limits.MAX_PER_REQUEST)


def load_images(messages: Iterable[ApiMessage]) -> dict[str, dict[str, Any]]:
    """Image blocks by id. Only the newest: unanswered messages are sent even when they exceed the budget."""
    ids = _referenced(messages)[-limits.MAX_PER_REQUEST :]
    rows = Photo.objects.filter(pk__in=ids).values_list("pk", "jpeg") if ids else ()
    return {str(pk): _image_block(jpeg) for pk, jpeg in rows}


def _image_block(jpeg: bytes | memoryview) -> dict[str, Any]:
    data = base64.b64encode(jpeg).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}


def expand(message: ApiMessage, images: dict[str, dict[str, Any]]) -> ApiMessage:
    content = [
        images.get(block["id"], _LEFT_OUT) if block["type"] == _REFERENCE else block
        for block in message["content"]
    ]
    return {**message, "content": content}


def is_photo(block: dict[str, Any]) -> bool:
    return block["type"] in (_REFERENCE, "image")


def without_photos(messages: list[ApiMessage]) -> list[ApiMessage]:
    """Stored or expanded messages, with a note in place of each photo."""
    return [
        {**message, "content": [_LEFT_OUT if is_photo(block) else block for block in message["content"]]}
        for message in messages
    ]
