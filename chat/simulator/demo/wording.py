"""Writes tool results as Markdown, stating only what they hold."""

import re

from ..content import Json
from .question import NEEDS_PERSON, POLICY
from .turn import Lookup, Turn

LABEL = "*Simulated reply.*"
ABILITIES = {
    "get_order": "look up an order by its number",
    "list_orders": "list your orders, or find one by product or status",
    "search_help": "answer questions about shipping, returns and payment",
    "request_person": "ask a person to take over",
}
STATES = {"shipped": "has", "failed": "has", "delivered": "was", "cancelled": "was", "refunded": "was"}


def write_answer(turn: Turn, offered: set[str]) -> str:
    detailed = any("order" in lookup.result for lookup in turn.lookups)
    parts = [
        _describe(lookup)
        for lookup in turn.lookups
        # A list of one adds nothing to that order's details.
        if not (detailed and len(lookup.result.get("orders", [])) == 1)
    ]
    if NEEDS_PERSON.search(turn.question) and "request_person" not in offered:
        parts.append("I cannot change an order or bring in a person here. Please contact the shop.")
    elif POLICY.search(turn.question) and "search_help" not in offered:
        parts.append("I do not know the shop's policies. Please contact the shop.")
    if not parts:
        abilities = [f"- {ability}" for tool, ability in ABILITIES.items() if tool in offered]
        parts = (
            ["Here is what I can do:", "\n".join(abilities)] if abilities else ["I have no rule for that."]
        )
    return f"{LABEL} " + "\n\n".join(parts)


def _plain(value: object) -> str:
    """Data as one line of literal Markdown text."""
    return re.sub(r"([\\`*_\[\]<>|~&])", r"\\\1", " ".join(str(value).split()))


def _day(timestamp: object) -> str:
    return _plain(str(timestamp).partition("T")[0])


def _status(order: Json) -> str:
    return _plain(order["status"].replace("_", " "))


def _describe(lookup: Lookup) -> str:
    result = lookup.result
    if lookup.tool == "request_person" and "new_matter" in result.get("error", ""):
        return "Our team has closed a case in this chat. If you need them again, press **Talk to a person**."
    if "error" in result:
        return _error(result)
    if "order" in result:
        return _order(result["order"])
    if "orders" in result:
        return _orders(result)
    if "articles" in result:
        return _article(result["articles"])
    if result.get("status") == "waiting":
        return f"I have asked a **person** to take over. {_plain(result.get('note', ''))}".strip()
    return f"The tool {_plain(lookup.tool)} answered, but I have no rule for its result."


def _error(result: Json) -> str:
    text = f"That did not work: {_plain(result['error'])}"
    if candidates := result.get("candidates"):
        return f"{text}\n\nWhich one do you mean?\n\n" + "\n".join(
            f"- **{_plain(one)}**" for one in candidates
        )
    return text + _freshness(result)


def _freshness(result: Json) -> str:
    updated = result.get("data_updated_at")
    return f"\n\nOrder data was last updated on {_day(updated)}." if updated else ""


def _order(order: Json) -> str:
    def money(amount: object) -> str:
        return _plain(f"{amount} {order.get('currency') or ''}")

    facts = []
    if order.get("placed_at"):
        facts.append(f"Placed: {_day(order['placed_at'])}")
    if order.get("eta"):
        facts.append(f"Estimated delivery: **{_day(order['eta'])}**")
    for shipment in order.get("shipments", []):
        if known := [_plain(shipment[key]) for key in ("carrier", "tracking_number") if shipment.get(key)]:
            facts.append(f"Shipment: {', '.join(known)}")
    items = [
        f"{item['quantity']} × {_plain(item['name'])}" if item.get("quantity") else _plain(item["name"])
        for item in order.get("items", [])
    ]
    if items:
        facts.append(f"Items: {', '.join(items)}")
    facts += [f"{key.title()}: {money(order[key])}" for key in ("total", "refunded") if order.get(key)]
    headline = (
        f"Order **{_plain(order['order_id'])}** {STATES.get(order['status'], 'is')} **{_status(order)}**."
    )
    return "\n".join([headline, "", *(f"- {fact}" for fact in facts)]).strip()


def _orders(result: Json) -> str:
    if not result["orders"]:
        return "I found no matching order." + _freshness(result)
    rows = [
        f"| **{_plain(order['order_id'])}** | {_status(order)} | {_day(order.get('placed_at') or '')} "
        f"| {', '.join(map(_plain, order.get('items', [])))} |"
        for order in result["orders"]
    ]
    lines = ["Here is what I found:", "", "| Order | Status | Placed | Items |", "|---|---|---|---|", *rows]
    if result.get("more"):
        lines += ["", "There are more. Name a product or a status to narrow the list."]
    return "\n".join(lines)


def _article(articles: list[Json]) -> str:
    if not articles:
        return "I found nothing on that in the help articles, so I do not know. You can ask for a person."
    # An article is Markdown already.
    return f"From the help article **{_plain(articles[0]['title'])}**:\n\n{articles[0]['text']}"
