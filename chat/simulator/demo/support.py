"""The demo's support assistant: chooses the next tool calls, or answers."""

from ..content import Json
from ..replies import Reply, ToolUse
from . import question as asks
from .turn import Turn, read_turn
from .wording import write_answer

MAX_ORDERS_A_ROUND = 5
MAX_QUERY_LENGTH = 200


def answer_main_call(body: Json) -> Reply:
    turn = read_turn(body["messages"])
    offered = {tool.get("name") for tool in body["tools"]}
    choice = body.get("tool_choice", {})
    calls = [call for call in _next_calls(turn, offered) if call.name in offered]
    if calls and choice.get("type") != "none":
        return Reply(*(calls[:1] if choice.get("disable_parallel_tool_use") else calls))
    return Reply(write_answer(turn, offered))


def _next_calls(turn: Turn, offered: set[str]) -> list[ToolUse]:
    question = turn.question
    used = {lookup.tool for lookup in turn.lookups}
    numbers = asks.order_numbers(question)[:MAX_ORDERS_A_ROUND]
    calls = _get_orders(numbers, turn)
    if asks.POLICY.search(question) and "search_help" in offered:
        if "search_help" not in used:
            calls.append(ToolUse("search_help", {"query": question[:MAX_QUERY_LENGTH]}))
    elif asks.NEEDS_PERSON.search(question):
        if "request_person" not in used:
            calls.append(ToolUse("request_person", {"reason": question[:MAX_QUERY_LENGTH]}))
    elif not numbers and not asks.POLICY.search(question):
        return _find_order(turn)
    return calls


def _find_order(turn: Turn) -> list[ToolUse]:
    """For a question that names no order number."""
    if turn.lookups:
        orders = turn.lookups[-1].result.get("orders", [])
        return _get_orders([orders[0]["order_id"]], turn) if len(orders) == 1 else []
    question = turn.question
    if product := asks.product(question):
        return [ToolUse("list_orders", {"product": product})]
    if turn.earlier_order and asks.ABOUT_THE_SAME.search(question):
        return _get_orders([turn.earlier_order], turn)
    if status := asks.status(question):
        return [ToolUse("list_orders", {"status": status})]
    return [ToolUse("list_orders", {})] if asks.ABOUT_ORDERS.search(question) else []


def _get_orders(numbers: list[str], turn: Turn) -> list[ToolUse]:
    done = [
        asks.comparable(str(lookup.input.get("order_id")))
        for lookup in turn.lookups
        if lookup.tool == "get_order"
    ]
    return [
        ToolUse("get_order", {"order_id": number})
        for number in numbers
        # By the ending, since "1042" may have been looked up as "A-1042".
        if not any(known.endswith(asks.comparable(number)) for known in done)
    ]
