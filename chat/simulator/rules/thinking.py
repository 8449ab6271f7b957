"""Thinking blocks that come back in the history."""

from ..content import THINKING_TYPES, Json, of_type
from ..signatures import Signature, conversation_digests, read_signature
from .sent import SentReplies
from .shapes import Rejection, require


def check_thinking(body: Json, sent: SentReplies) -> None:
    messages = body["messages"]
    # Stripping all thinking is always allowed: it is the way to recover from a broken signature.
    if any(of_type(message, *THINKING_TYPES) for message in messages):
        _check_signatures(body)
        _check_open_round(messages, sent)


def _check_signatures(body: Json) -> None:
    kept: list[Signature] = []
    for index, (message, conversation) in enumerate(
        zip(body["messages"], conversation_digests(body), strict=False)
    ):
        for block in of_type(message, "thinking"):
            signature = read_signature(block)
            if signature is None:
                raise Rejection(f"messages.{index}: invalid signature: thinking blocks cannot be modified")
            # The oldest blocks may be gone, but none may be missing in between or have come back.
            unbroken = not kept or (signature.previous == kept[-1].seal and len(kept) <= signature.earlier)
            require(
                signature.conversation == conversation and unbroken,
                f"messages.{index}: the thinking block is bound to a different conversation",
            )
            kept.append(signature)


def _check_open_round(messages: list[Json], sent: SentReplies) -> None:
    index = max(at for at, message in enumerate(messages) if message["role"] == "assistant")
    returned = len(of_type(messages[index], *THINKING_TYPES))
    for call in of_type(messages[index], "tool_use"):
        require(
            returned >= sent.thinking_sent_with(call["id"]),
            f"messages.{index}: thinking blocks must be sent back while their tool round is open",
        )
