"""Each message and content block, taken on its own."""

import base64
import io
import re
from typing import Any

from ..cache import breakpoints, prompt_blocks
from ..content import THINKING_TYPES, Json, as_blocks
from .shapes import CACHEABLE, Fields, Rejection, check_shape, require

MAX_BREAKPOINTS = 4
MAX_IMAGE_BASE64 = 10 * 1024 * 1024
MAX_IMAGE_SIDE = 2000
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")

# Required and optional fields. Other types pass: a client must send back blocks it does not know.
SHAPES: dict[str, tuple[Fields, Fields]] = {
    "text": ({"text": str}, {"citations": list | None, **CACHEABLE}),
    "image": ({"source": dict}, {"transformations": dict | None, **CACHEABLE}),
    "thinking": ({"thinking": str, "signature": str}, {}),
    "redacted_thinking": ({"data": str}, {}),
    "tool_use": (
        {"id": str, "name": str, "input": dict},
        {"caller": dict, "toolset_name": str | None, **CACHEABLE},
    ),
    "tool_result": (
        {"tool_use_id": str},
        {"content": str | list, "is_error": bool, "status": str, "toolset_name": str | None, **CACHEABLE},
    ),
}
ROLE_OF = {"tool_result": "user", "image": "user", "tool_use": "assistant"} | dict.fromkeys(
    THINKING_TYPES, "assistant"
)


def check_content(body: Json) -> None:
    for index, block in enumerate(as_blocks(body.get("system") or None)):
        check_shape(block, f"system.{index}", {"type": ("text",)})
        _check_block(block, f"system.{index}", "system")
    require(body["messages"], "messages: at least one message is required")
    for index, message in enumerate(body["messages"]):
        _check_message(message, f"messages.{index}")
    marks = len(breakpoints(body, [block for _, block in prompt_blocks(body)]))
    require(
        marks <= MAX_BREAKPOINTS, f"At most {MAX_BREAKPOINTS} blocks may have cache_control; found {marks}"
    )


def _check_message(message: Any, path: str) -> None:
    check_shape(message, path, {"role": ("user", "assistant"), "content": str | list}, {})
    require(message["content"], f"{path}: all messages must have non-empty content")
    blocks = as_blocks(message["content"])
    for index, block in enumerate(blocks):
        _check_block(block, f"{path}.content.{index}", message["role"])
    require(
        blocks[-1]["type"] not in THINKING_TYPES, f"{path}: the final block of a message cannot be thinking"
    )


def _check_block(block: Any, path: str, role: str) -> None:
    check_shape(block, path, {"type": str})
    kind = block["type"]
    if kind not in SHAPES:
        return
    required, optional = SHAPES[kind]
    check_shape(block, path, {"type": str, **required}, optional)
    require(ROLE_OF.get(kind, role) == role, f"{path}: {kind} blocks are not allowed in {role} messages")
    if kind == "text":
        require(block["text"].strip(), f"{path}: text content blocks must contain non-whitespace text")
    elif kind == "image":
        _check_image(block["source"], f"{path}.source")
    elif kind == "tool_use":
        require(re.fullmatch(r"[\w-]+", block["id"], re.ASCII), f"{path}.id: not a valid tool_use id")
    elif kind == "tool_result":
        content = as_blocks(block.get("content") or None)
        require(content or not block.get("is_error"), f"{path}: content cannot be empty if is_error is true")
        for index, inner in enumerate(content):
            _check_block(inner, f"{path}.content.{index}", role)


def _check_image(source: Json, path: str) -> None:
    check_shape(source, path, {"type": ("base64", "url", "file")})
    if source["type"] != "base64":
        return
    from PIL import Image  # Only a request with an image needs Pillow.

    check_shape(source, path, {"type": str, "media_type": IMAGE_TYPES, "data": str}, {})
    require(len(source["data"]) <= MAX_IMAGE_BASE64, f"{path}: image exceeds 10 MB")
    try:
        with Image.open(io.BytesIO(base64.b64decode(source["data"], validate=True))) as image:
            require(
                max(image.size) <= MAX_IMAGE_SIDE, f"{path}: image exceeds {MAX_IMAGE_SIDE} pixels a side"
            )
            require(
                image.get_format_mimetype() == source["media_type"],
                f"{path}: image does not match its media_type",
            )
            image.load()
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise Rejection(f"{path}: Could not process image") from error
