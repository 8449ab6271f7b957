"""Thumbs up or down on a reply."""

from uuid import UUID

from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.translation import gettext as _

from chat import access, review
from chat.access import Customer
from chat.background import run_db
from chat.fingerprints import fingerprint
from chat.models import Feedback, Message, Reason
from chat.models.feedback import MAX_COMMENT_LENGTH
from chat.orders.gateway import run_with_orders
from chat.privacy import cards
from chat.refusals import Refusal, bad_request, not_found
from chat.sessions import SignIn
from chat.text import clean_text
from chat.turns import hub
from chat.views.frames import as_id
from chat.views.guard import signed_in


@signed_in("POST")
async def rate(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    """Changes only those of `rating` and `comment` that are given. An empty one is taken back.

    A comment replaces only the one whose fingerprint is `seen`. The answer has the stored comment, if any.
    """
    given = {name: request.POST[name] for name in ("rating", "comment") if name in request.POST}
    if given.get("rating", "") not in ("", *Feedback.Rating.values):
        raise bad_request("Unknown rating.")
    if "comment" in given:
        if len(comment := clean_text(given["comment"]).strip()) > MAX_COMMENT_LENGTH:
            raise bad_request(_("A comment can have %(limit)d characters.") % {"limit": MAX_COMMENT_LENGTH})
        given["comment"] = await run_with_orders(cards.mask, comment, sign_in.customer)
    reply_id, seen = as_id(request.POST.get("reply", "")), request.POST.get("seen") or fingerprint("")
    comment = await run_db(_store, sign_in.customer, conversation_id, reply_id, given, seen)
    hub.announce_change(conversation_id)
    return (
        JsonResponse({"comment": comment, "seen": fingerprint(comment)})
        if comment
        else HttpResponse(status=204)
    )


@transaction.atomic
def _store(customer: Customer, conversation_id: UUID, reply_id: int, given: dict[str, str], seen: str) -> str:
    """Gives the comment that is stored afterwards."""
    conversation = access.conversation(customer, conversation_id, lock=True)
    reply = conversation.messages.filter(role=Message.Role.ASSISTANT, pk=reply_id).only("turn").first()
    if reply is None:
        raise not_found()
    stored = Feedback.objects.filter(message=reply).first() or Feedback(message=reply)
    rating, comment = given.get("rating", stored.rating), given.get("comment", stored.comment)
    # A repeat must not queue a reply again that has had its verdict.
    if (rating, comment) == (stored.rating, stored.comment):
        return comment
    if comment != stored.comment and seen != fingerprint(stored.comment):
        message = _("Your comment was changed in another tab. Send this one again to replace it.")
        raise Refusal(409, "stale", message)
    if rating or comment:
        stored.rating, stored.comment = rating, comment
        stored.save()
    else:
        stored.delete()
    if reply.turn_id and rating == Feedback.Rating.DOWN:
        review.add(conversation_id, reply.turn_id, Reason.THUMBS_DOWN)
    elif reply.turn_id:
        review.withdraw(reply.turn_id, Reason.THUMBS_DOWN)
    return comment
