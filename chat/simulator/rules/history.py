"""The order of messages, and the pairing of tool calls with their results."""

from ..content import Json, as_blocks, of_type
from .sent import SentReplies
from .shapes import require


def check_history(messages: list[Json], sent: SentReplies) -> None:
    require(messages[0]["role"] == "user", "messages.0: the first message must be a user message")
    require(
        messages[-1]["role"] == "user" or sent.ends_with_paused_reply(messages[-1]),
        "messages: the conversation must end with a user message, or with a paused reply unchanged",
    )
    seen: set[str] = set()
    awaited: list[str] = []
    for index, message in enumerate(messages):
        _check_results(message, index, awaited)
        awaited = [call["id"] for call in of_type(message, "tool_use")]
        for call_id in awaited:
            require(call_id not in seen, f"messages.{index}: tool_use ids must be unique: {call_id}")
            seen.add(call_id)
    _check_results({"content": []}, len(messages), awaited)


def _check_results(message: Json, index: int, awaited: list[str]) -> None:
    results = of_type(message, "tool_result")
    answered = [result["tool_use_id"] for result in results]
    path = f"messages.{index}"
    unexpected = sorted(set(answered) - set(awaited))
    require(not unexpected, f"{path}: tool_result without a tool_use in the previous message: {unexpected}")
    missing = sorted(set(awaited) - set(answered))
    require(not missing, f"messages.{index - 1}: tool_use without a tool_result immediately after: {missing}")
    require(len(answered) == len(awaited), f"{path}: each tool_use must have a single tool_result")
    require(
        as_blocks(message["content"])[: len(results)] == results,
        f"{path}: tool_result blocks must come first",
    )
