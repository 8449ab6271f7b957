import json
from typing import Literal

import pydantic
import pytest

from .helpers import MODEL, assistant, request, result, send, tool, use, user

CONTEXT = "<context>Today is 2027-01-02. Order 9999.</context>"
TOOLS = [tool(name) for name in ("get_order", "list_orders", "search_help", "request_person")]
ORDER = {
    "order_id": "A-1042",
    "status": "shipped",
    "eta": "2027-01-05",
    "total": "24.00",
    "currency": "USD",
    "items": [{"name": "Water *bottle*", "quantity": 2}],
    "shipments": [{"carrier": "UPS", "tracking_number": "1Z9"}],
}
LISTED = {"order_id": "A-1042", "status": "on_hold", "items": ["Tea | pot"]}
PREFETCH = f'<order_lookup order_id="A-1042">{json.dumps({"order": ORDER})}</order_lookup>'


def converse(sdk, *blocks, results=(), earlier=(), **options):
    """Run the tool loop, and return the calls made and the final answer."""
    history, made, results = [*earlier, user(CONTEXT, *blocks)], [], iter(results)
    while True:
        reply = send(sdk, request(*history, **{"tools": TOOLS} | options))
        if reply["stop_reason"] == "end_turn":
            answer = reply["content"][0]["text"]
            assert answer.startswith("*Simulated reply.* ")
            return made, answer
        calls = reply["content"]
        made += [(call["name"], *call["input"].values()) for call in calls]
        outputs = [result(call["id"], json.dumps(next(results, {"error": "No luck."}))) for call in calls]
        history += [assistant(*calls), user(*outputs)]


QUESTIONS = {
    "Where is A-1042?": [("get_order", "A-1042")],
    "where is a 1042": [("get_order", "a 1042")],
    "#W2611340 and order 1043, please.": [("get_order", "#W2611340"), ("get_order", "1043")],
    "A-1042, I said a1042": [("get_order", "a1042")],
    "It was $1042, or 1042.50, or 1042 euros, on 2026-12-01": [],
    "What have I bought in 2026?": [("list_orders",)],
    "Where is my water bottle?": [("list_orders", "water bottle")],
    "Has the kettle I ordered shipped yet?": [("list_orders", "kettle")],
    "What is the status of my last order?": [("list_orders",)],
    "Show my cancelled orders": [("list_orders", "cancelled")],
    "Which of my orders are on hold?": [("list_orders", "on_hold")],
    "Cancel A-1042": [("get_order", "A-1042"), ("request_person", "Cancel A-1042")],
    "Change my address": [("request_person", "Change my address")],
    "Returns &amp; refund policy?": [("search_help", "Returns & refund policy?")],
    "How much is shipping?": [("search_help", "How much is shipping?")],
    "Hello!": [],
}


@pytest.mark.parametrize(("question", "calls"), QUESTIONS.items())
def test_a_question_leads_to_the_right_tools(sim, sdk, question, calls):
    assert converse(sdk, question)[0] == calls


def test_the_answer_states_the_result_and_keeps_data_as_text(sim, sdk):
    assert converse(sdk, "Where is 1042?", results=[{"order": ORDER}])[1].splitlines() == [
        "*Simulated reply.* Order **A-1042** has **shipped**.",
        "",
        "- Estimated delivery: **2027-01-05**",
        "- Shipment: UPS, 1Z9",
        r"- Items: 2 × Water \*bottle\*",
        "- Total: 24.00 USD",
    ]


@pytest.mark.parametrize("question", ["Where is A-1042?", "Where is order 1042?", "Where is my order?"])
def test_an_order_already_looked_up_needs_no_call(sim, sdk, question):
    calls, answer = converse(sdk, question, PREFETCH)
    assert (calls, "1Z9" in answer) == ([], True)


def test_a_single_match_is_opened_and_several_are_listed(sim, sdk):
    calls, answer = converse(sdk, "Where is my tea?", results=[{"orders": [LISTED]}, {"order": ORDER}])
    assert (calls[1], "1Z9" in answer) == (("get_order", "A-1042"), True)
    calls, answer = converse(sdk, "My orders", results=[{"orders": [LISTED] * 2, "more": True}])
    assert calls == [("list_orders",)]
    assert r"| **A-1042** | on hold |  | Tea \| pot |" in answer
    assert "There are more" in answer


def test_a_follow_up_is_about_the_last_order(sim, sdk):
    earlier = [user("A-1042", PREFETCH), assistant("Shipped")]
    assert converse(sdk, "When will it arrive?", earlier=earlier)[0] == [("get_order", "A-1042")]


def test_a_question_after_a_stopped_round_is_answered_afresh(sim, sdk):
    earlier = [user("A-1042"), assistant(use()), user(result(content="Stopped", is_error=True))]
    assert converse(sdk, "My orders", earlier=earlier)[0] == [("list_orders",)]


@pytest.mark.parametrize(
    ("question", "output", "words"),
    [
        (
            "1042",
            {"error": "No such order.", "data_updated_at": "2027-01-01T09:00"},
            "updated on 2027-01-01.",
        ),
        ("1042", {"error": "Several match.", "candidates": ["A-1042", "B-1042"]}, "- **B-1042**"),
        ("My orders", {"orders": []}, "no matching order"),
        ("Returns?", {"articles": [{"title": "Returns", "text": "Within 30 days."}]}, "Within 30 days."),
        ("Returns?", {"articles": []}, "I do not know"),
        ("A person!", {"status": "waiting", "note": "Back at nine."}, "Back at nine."),
    ],
)
def test_each_kind_of_result_reaches_the_answer(sim, sdk, question, output, words):
    assert words in converse(sdk, question, results=[output])[1]


@pytest.mark.parametrize("question", ["Cancel my order", "What is your returns policy?"])
def test_tools_that_are_not_offered_are_not_used(sim, sdk, question):
    calls, answer = converse(sdk, question, tools=TOOLS[:2])
    assert (calls, "contact the shop" in answer) == ([], True)


def test_tool_choice_none_is_obeyed(sim, sdk):
    assert converse(sdk, "Where is A-1042?", tool_choice={"type": "none"})[0] == []


class Label(pydantic.BaseModel):
    title: str
    topic: Literal["delivery", "returns", "other"]
    urgent: bool
    orders: list[str]


@pytest.mark.parametrize(("verb", "topic"), [("return", "returns"), ("paint", "other")])
def test_a_structured_side_call_fits_its_schema(sim, sdk, verb, topic):
    messages = [user(CONTEXT, f"Can I {verb} the blue kettle next week?")]
    label = sdk.messages.parse(
        model=MODEL, max_tokens=99, messages=messages, output_format=Label
    ).parsed_output
    assert (label.title, label.topic) == (f"Can I {verb} the blue kettle", topic)
