"""The customer's list of conversations, and the earlier messages of one."""

import re
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from chat import access
from chat.access import Customer
from chat.background import run_db
from chat.models import Message
from chat.models.conversations import MAX_TITLE_LENGTH
from chat.orders.gateway import run_with_orders
from chat.privacy import cards
from chat.refusals import Refusal, bad_request, not_found
from chat.rendering.bubbles import render_bubbles
from chat.sessions import SignIn
from chat.text import clean_text
from chat.turns import hub
from chat.views.frames import as_id
from chat.views.guard import signed_in

CONVERSATIONS_AT_ONCE = 30
# More than can wait behind a running reply, so that reply is always among them.
MESSAGES_AT_ONCE = 40
MAX_SEARCH_LENGTH = 100


def list_context(customer: Customer, search: str = "", offset: int = 0) -> dict[str, Any]:
    found = access.listed_conversations(customer).exclude(title="").order_by("-updated_at")
    for word in clean_text(search[:MAX_SEARCH_LENGTH]).split():
        # Not icontains, which on SQLite ignores case in ASCII only.
        pattern = re.escape(word)
        said = Message.objects.filter(conversation=OuterRef("pk"), text__iregex=pattern)
        found = found.filter(Q(title__iregex=pattern) | Exists(said))
    end = offset + CONVERSATIONS_AT_ONCE
    rows = list(found[offset : end + 1])
    return {"history": rows[:CONVERSATIONS_AT_ONCE], "more_history": len(rows) > CONVERSATIONS_AT_ONCE}


def transcript_context(customer: Customer, conversation_id: UUID, before: int = 0) -> dict[str, Any]:
    """The caller has checked whose conversation it is."""
    found = Message.objects.filter(conversation_id=conversation_id).defer("content").order_by("-id")
    found = found.filter(id__lt=before) if before else found
    bubbles = render_bubbles(customer, found[: MESSAGES_AT_ONCE + 1])
    return {"bubbles": bubbles[:MESSAGES_AT_ONCE][::-1], "has_earlier": len(bubbles) > MESSAGES_AT_ONCE}


@signed_in("GET")
async def conversations(request: HttpRequest, sign_in: SignIn) -> HttpResponseBase:
    search, offset = request.GET.get("q", ""), as_id(request.GET.get("offset", ""))
    context = await run_db(list_context, sign_in.customer, search, offset)
    return HttpResponse(render_to_string("chat/parts/history.html", context))


@signed_in("GET")
async def earlier(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    await run_db(access.conversation, sign_in.customer, conversation_id)
    before = as_id(request.GET.get("before", ""))
    context = await run_with_orders(transcript_context, sign_in.customer, conversation_id, before)
    return HttpResponse(render_to_string("chat/parts/transcript.html", context))


@transaction.atomic
def _rename(customer: Customer, conversation_id: UUID, title: str, seen: str) -> None:
    if not (conversation := access.stored_conversation(customer, conversation_id, lock=True)):
        raise not_found()
    # An automatic title may be replaced unseen.
    if conversation.renamed and conversation.title not in (title, seen):
        message = _(
            "This conversation was renamed to “%(title)s” in another tab. Rename it again to replace that."
        )
        raise Refusal(409, "stale", message % {"title": conversation.title})
    conversation.title, conversation.renamed = title, True
    conversation.save(update_fields=["title", "renamed"])


@signed_in("GET", "POST")
async def rename(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    """A GET gives the title. A POST replaces the one that was `seen`: a title is its own fingerprint."""
    if request.method == "GET":
        conversation = await run_db(access.conversation, sign_in.customer, conversation_id)
        return JsonResponse({"title": conversation.title})
    title = " ".join(clean_text(request.POST.get("title", "")).split())
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        raise bad_request(_("A title needs 1 to %(limit)d characters.") % {"limit": MAX_TITLE_LENGTH})
    title = await run_with_orders(cards.mask, title, sign_in.customer)
    await run_db(_rename, sign_in.customer, conversation_id, title, request.POST.get("seen", ""))
    hub.announce_change(conversation_id)
    return HttpResponse(status=204)


def _remove(customer: Customer, conversation_id: UUID) -> None:
    if not access.conversations(customer).filter(pk=conversation_id).update(removed_at=timezone.now()):
        raise not_found()


@signed_in("POST")
async def remove(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    await run_db(_remove, sign_in.customer, conversation_id)
    return HttpResponse(status=204)
