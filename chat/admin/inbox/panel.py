"""The parts of a case page that follow the stored conversation."""

from typing import Any
from uuid import UUID

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from chat import handoff
from chat.admin.inbox.rights import may_handle
from chat.admin.inbox.rows import load_rows
from chat.models import Case, Note
from chat.orders import lookup
from chat.orders.gateway import OrdersUnavailable
from chat.rendering.cards import render_cards

EARLIER_CASES = 20
RECENT_ORDERS = 5
# Each costs a query, and the model chose how many there are.
NAMED_ORDERS = 3


def render_panel(agent: Any, conversation_id: UUID) -> dict[str, str]:
    """By the id of each element; empty if the conversation is gone. Staff always act on its newest case."""
    rows = load_rows(
        Case.objects.filter(conversation_id=conversation_id).order_by("-pk")[: EARLIER_CASES + 1]
    )
    if not rows:
        return {}
    case = rows[0].case
    context = {
        "row": rows[0],
        "case": case,
        "standing": handoff.standing(case),
        "earlier": rows[1:],
        "is_mine": case.agent_id == agent.pk,
        "can_handle": may_handle(agent),
        "notes": Note.objects.filter(conversation_id=conversation_id).select_related("author"),
    }
    names = ["state", "brief", "notes", *(["effect"] if context["can_handle"] else [])]
    parts: dict[str, str] = {
        f"case-{name}": render_to_string(f"admin/inbox/{name}.html", context) for name in names
    }
    if agent.has_perm("chat.view_order"):
        try:
            parts["case-orders"] = _orders(case) or SafeString("<p>This customer has no orders.</p>")
        except OrdersUnavailable:
            parts["case-orders"] = SafeString("<p>The shop's orders cannot be read right now.</p>")
    return parts


def _orders(case: Case) -> SafeString:
    """Those that the case is about come first. All are looked up with the customer's own rights."""
    customer = case.conversation.customer
    named = [
        number
        for typed in case.summary.get("order_numbers", [])[:NAMED_ORDERS]
        for number in lookup.matching_numbers(customer, typed)[:1]
    ]
    shown = case.conversation.order_lookups.order_by("-pk").values_list("order_number", flat=True)
    recent = [order.number for order in lookup.search(customer, limit=RECENT_ORDERS)]
    return render_cards(customer, [*named, *shown[:RECENT_ORDERS], *recent])
