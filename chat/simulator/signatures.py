"""Thinking signatures that carry what they are bound to, so checking one needs no memory."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

from .content import Json, as_blocks, digest, of_type, unmarked, without_thinking


class Signature(NamedTuple):
    conversation: str  # system, tools and earlier messages, apart from their thinking
    previous: str  # the seal of the thinking block before this one
    earlier: int  # how many thinking blocks came before this one
    salt: str
    seal: str

    def __str__(self) -> str:
        return ".".join(map(str, self))


def conversation_digests(body: Json) -> Iterator[str]:
    """The fingerprint of what precedes each message, and lastly of what precedes the reply."""
    state = digest(
        [unmarked(block) for block in as_blocks(body.get("system"))],
        [unmarked(tool) for tool in body.get("tools") or []],
    )
    yield state
    for message in body["messages"]:
        state = digest(state, message["role"], without_thinking(as_blocks(message["content"])))
        yield state


def read_signature(block: Json) -> Signature | None:
    """None if the block is not exactly as the simulator sent it."""
    try:
        conversation, previous, earlier, salt, seal = block["signature"].split(".")
        signature = Signature(conversation, previous, int(earlier), salt, seal)
    except ValueError:
        return None
    return signature if seal == digest(block["thinking"], *signature[:-1]) else None


def sign(text: str, body: Json, reply_so_far: list[Json]) -> str:
    *_, conversation = conversation_digests(body)
    messages = [*body["messages"], {"content": reply_so_far}]
    earlier = [block for message in messages for block in of_type(message, "thinking")]
    previous = earlier[-1].get("signature", "").rpartition(".")[2] if earlier else ""
    fields = (conversation, previous, len(earlier), secrets.token_hex(4))
    return str(Signature(*fields, digest(text, *fields)))
