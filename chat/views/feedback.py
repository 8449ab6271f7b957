"""Thumbs up or down on a reply."""

from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.translation import gettext as _

from chat import access, review
from chat.access import Customer
from chat.background import run_db
from chat.models import Feedback, Message, Reason
from chat.models.feedback import MAX_COMMENT_LENGTH
from chat.orders.gateway import run_with_orders
from chat.privacy import cards
from chat.refusals import bad_request, not_found
from chat.sessions import SignIn
from chat.text import clean_text
from chat.turns import hub
from chat.views.frames import as_id
from chat.views.guard import signed_in


@signed_in("POST")
async def rate(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    """An empty rating takes the earlier one back."""
    rating, comment = request.POST.get("rating", ""), clean_text(request.POST.get("comment", "")).strip()
    if rating and rating not in Feedback.Rating.values:
        raise bad_request("Unknown rating.")
    if len(comment) > MAX_COMMENT_LENGTH:
        raise bad_request(_("A comment can have %(limit)d characters.") % {"limit": MAX_COMMENT_LENGTH})
    reply_id = as_id(request.POST.get("reply", ""))
    comment = await run_with_orders(cards.mask, comment, sign_in.customer)
    await run_db(_store, sign_in.customer, conversation_id, reply_id, rating, comment)
    hub.announce_change(conversation_id)
    return HttpResponse(status=204)


@transaction.atomic
def _store(customer: Customer, conversation_id: UUID, reply_id: int, rating: str, comment: str) -> None:
    conversation = access.conversation(customer, conversation_id, lock=True)
    reply = conversation.messages.filter(role=Message.Role.ASSISTANT, pk=reply_id).only("turn").first()
    if reply is None:
        raise not_found()
    # A repeat must not queue a reply again that has had its verdict.
    if Feedback.objects.filter(message=reply, rating=rating, comment=comment).exists():
        return
    if rating:
        Feedback.objects.update_or_create(
            message_id=reply_id, defaults={"rating": rating, "comment": comment}
        )
    else:
        Feedback.objects.filter(message_id=reply_id).delete()
    if reply.turn_id and rating == Feedback.Rating.DOWN:
        review.add(conversation_id, reply.turn_id, Reason.THUMBS_DOWN)
    elif reply.turn_id:
        review.withdraw(reply.turn_id, Reason.THUMBS_DOWN)
