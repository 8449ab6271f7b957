"""The customer's pages."""

import secrets
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat import access
from chat.orders import lookup
from chat.refusals import Refusal
from chat.rendering.bubbles import render_bubble
from chat.turns import intake, presence

RECENT_ORDERS = 4
RECENT_CONVERSATIONS = 30


@require_safe
@login_required
@cache_control(no_store=True)
def chat(request: HttpRequest, conversation_id: UUID | None = None) -> HttpResponse:
    customer = request.user
    # A reload asks for this page before the old one says goodbye, which tells it from a closed tab.
    presence.mark_turns(customer, page_requested=True)
    try:
        conversation = access.conversation(customer, conversation_id or access.new_conversation_id(customer))
    except Refusal:
        raise Http404 from None
    messages = list(conversation.messages.defer("content"))
    context = {
        "conversation": conversation,
        "bubbles": [render_bubble(customer, message) for message in messages],
        "page_id": secrets.token_hex(8),
        "too_long": intake.too_long().message,
        "orders": [] if messages else lookup.search(customer, limit=RECENT_ORDERS),
        "history": access.conversations(customer)
        .exclude(title="")
        .order_by("-updated_at")[:RECENT_CONVERSATIONS],
    }
    return render(request, "chat/chat.html", context)
