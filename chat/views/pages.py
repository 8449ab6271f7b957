"""The customer's pages."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat import access, limits
from chat.access import Customer
from chat.events import explain
from chat.models import Controls, Conversation
from chat.models.conversations import MAX_TITLE_LENGTH
from chat.models.feedback import MAX_COMMENT_LENGTH
from chat.orders import lookup
from chat.orders.gateway import OrdersUnavailable
from chat.refusals import Refusal
from chat.rendering.cards import render_card
from chat.rendering.surroundings import render_surroundings
from chat.text import clean_text
from chat.turns import intake, presence
from chat.views import history
from chat.views.frames import as_id

RECENT_ORDERS = 4
ORDERS_PER_PAGE = 10


@require_safe
@login_required
@cache_control(no_store=True)
def chat(request: HttpRequest, conversation_id: UUID | None = None) -> HttpResponse:
    customer = request.user
    try:
        conversation = access.conversation(customer, conversation_id or access.new_conversation_id(customer))
    except Refusal:
        raise Http404 from None
    # A reload asks for this page before the old one says goodbye, which tells it from a closed tab.
    presence.mark_turns(customer, page_requested=True)
    controls = Controls.current()
    # Messages for staff get through whatever stops the assistant.
    for_staff = conversation.status in (Conversation.Status.WAITING, Conversation.Status.WITH_STAFF)
    obstacle = "" if for_staff else limits.obstacle(customer.pk, controls)
    context: dict[str, Any] = {
        "conversation": conversation,
        "owner": storage_owner(customer),
        "shop_notice": controls.current_notice,
        "unavailable": obstacle and explain(obstacle),
        "too_long": intake.too_long().message,
        "limits": {"title": str(MAX_TITLE_LENGTH), "comment": str(MAX_COMMENT_LENGTH)},
        "surroundings": render_surroundings(customer, conversation.pk),
        **history.transcript_context(customer, conversation.pk),
        **history.list_context(customer),
    }
    if not context["bubbles"]:
        context |= _welcome(customer, clean_text(request.GET.get("order", "")[:200]).strip())
    context["unlisted"] = conversation not in context["history"]
    return render(request, "chat/chat.html", context)


@require_safe
@login_required
@cache_control(no_store=True)
def orders(request: HttpRequest) -> HttpResponse:
    """Needs no model, so it works when a limit, the off switch or an outage stops the assistant."""
    presence.mark_turns(request.user, page_requested=True)
    offset = as_id(request.GET.get("from", "")[:9])
    found = lookup.search(request.user, limit=ORDERS_PER_PAGE + 1, offset=offset)
    context = {
        "cards": [render_card(order) for order in found[:ORDERS_PER_PAGE]],
        "older": str(offset + ORDERS_PER_PAGE) if len(found) > ORDERS_PER_PAGE else "",
        "way_back": chat_address(request.user, request.GET.get("chat", "")),
    }
    return render(request, "chat/orders.html", context)


def storage_owner(user: Customer) -> str:
    """Marks what the browser stores, so that the next person to use it is shown none of it."""
    return salted_hmac("chat.owner", str(user.pk), algorithm="sha256").hexdigest()[:16]


def chat_address(customer: Customer, conversation_id: str) -> str:
    """A chat that is not stored yet keeps the address, and so the draft, of a new one."""
    with suppress(ValueError):
        if access.conversations(customer).filter(pk=(pk := UUID(conversation_id))).exists():
            return reverse("chat:conversation", args=[pk])
    return reverse("chat:new")


def _welcome(customer: Customer, linked: str) -> dict[str, Any]:
    """`linked` is the order that the shop's link names. It is looked up among the customer's own."""
    try:
        numbers = lookup.matching_numbers(customer, linked)[:RECENT_ORDERS] if linked else []
        named, recent = lookup.by_numbers(customer, numbers), lookup.search(customer, limit=RECENT_ORDERS)
    except OrdersUnavailable:
        return {"orders_unavailable": True}
    return {
        "linked_cards": [(order.number, render_card(order)) for order in named],
        "linked_missing": bool(linked and not numbers),
        "orders": [order for order in recent if order.number not in numbers],
    }
