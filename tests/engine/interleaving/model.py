"""A model that answers at random, in every way that a call can go."""

from chat.simulator import (
    CleanClose,
    Cut,
    ErrorEvent,
    HttpError,
    Pause,
    RawBody,
    Reply,
    Stall,
    Text,
    Thinking,
    ToolUse,
)

DELTAS = ["It ", "has ", "**shipped**", ". ", "\n\n", " ", "\x00", "\r", "\u2028", "\ud83d", "\ude00", "<b>"]
ODD_STOP_REASONS = [
    *("max_tokens", "model_context_window_exceeded", "refusal", "stop_sequence"),
    *("schema_enforcement_failed", "tool_use", "end_turn", "never_heard_of", None),
]
TOOL_CALLS = [
    ToolUse("get_order", {"order_id": "A-1042"}),
    ToolUse("get_order", {"order_id": "A-1042"}, id="toolu_reused"),
    ToolUse("get_order", {"order_id": "Z-\x00\ud83d"}),
    ToolUse("get_order", raw_json='{"order_id": "A-'),
    ToolUse("list_orders", {}),
    ToolUse("search_help", {"query": "returns"}),
    ToolUse("request_person", {"reason": "Cancel."}),
    ToolUse("request_person", {"reason": "Refund.", "new_matter": True}),
    ToolUse("no such tool", {}),
]
REFUSED_CALLS = [*map(HttpError, (401, 413, 500, 529)), HttpError(429, retry_after=0.01), RawBody("<html>")]
FAULTS = [Cut(), CleanClose(), ErrorEvent(), ErrorEvent("api_error"), Stall()]


def any_answer(random):
    if random.random() < 0.08:
        return random.choice(REFUSED_CALLS)
    blocks = [Thinking("Let me see.")] if random.random() < 0.4 else []
    if random.random() < 0.8:
        blocks.append(Text(*random.choices([*DELTAS, Pause(0.002), Pause(0.01)], k=random.randint(1, 8))))
    asks_for_tools = random.random() < 0.35
    if asks_for_tools:
        blocks += random.choices(TOOL_CALLS, k=random.randint(1, 2))

    luck = random.random()
    if luck < 0.1:
        return Reply(*blocks, fault=random.choice(FAULTS))
    if luck < 0.22:
        return Reply(*blocks, stop_reason=random.choice(ODD_STOP_REASONS))
    if luck < 0.27 and not asks_for_tools:
        return Reply(*blocks, stop_reason="pause_turn")
    return Reply(*blocks)
