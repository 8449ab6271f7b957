from ..content import THINKING_TYPES, Json, Recent, as_blocks, digest, of_type, without_thinking


class SentReplies:
    """The little that the rules must remember of earlier replies."""

    def __init__(self) -> None:
        self._paused: Recent[bool] = Recent()
        self._thinking_counts: Recent[int] = Recent()

    def note(self, message: Json) -> None:
        if message["stop_reason"] == "pause_turn":
            self._paused.remember(digest(without_thinking(message["content"])), True)
        for call in of_type(message, "tool_use"):
            self._thinking_counts.remember(call.get("id", ""), len(of_type(message, *THINKING_TYPES)))

    def ends_with_paused_reply(self, message: Json) -> bool:
        # A reply that paused twice may come back as one message.
        blocks = without_thinking(as_blocks(message["content"]))
        return any(digest(blocks[start:]) in self._paused for start in range(len(blocks)))

    def thinking_sent_with(self, tool_use_id: str) -> int:
        return self._thinking_counts.get(tool_use_id, 0)
