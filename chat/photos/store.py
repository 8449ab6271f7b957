"""The only road from a user to a photo. "Not yours" looks exactly like "missing"."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from chat.access import Customer
from chat.models import Message, Photo
from chat.photos import limits
from chat.photos.converting import Converted
from chat.refusals import Refusal, bad_request


def _not_found() -> Refusal:
    return Refusal(404, "photo_not_found", _("A photo is no longer available. Please attach it again."))


def _unsent(customer: Customer) -> QuerySet[Photo]:
    return Photo.objects.filter(customer_id=customer.pk, message=None)


def add(customer: Customer, converted: Converted) -> Photo:
    photo = Photo.objects.create(
        customer=customer, jpeg=converted.jpeg, width=converted.width, height=converted.height
    )
    # The oldest make room. A refusal would lock out a customer whose closed tabs left photos behind.
    surplus = _unsent(customer).order_by("-created_at").values_list("pk", flat=True)[limits.MAX_UNSENT :]
    _unsent(customer).filter(pk__in=list(surplus)).delete()
    return photo


def discard(customer: Customer, photo_id: UUID) -> None:
    deleted, _by_model = _unsent(customer).filter(pk=photo_id).delete()
    if not deleted:
        raise _not_found()


def read(user: Customer, photo_id: UUID) -> bytes:
    visible = Q(customer_id=user.pk)
    if user.is_staff and user.has_perm("chat.view_conversation"):
        visible |= Q(message__isnull=False)
    for jpeg in Photo.objects.filter(visible, pk=photo_id).values_list("jpeg", flat=True):
        return bytes(jpeg)
    raise _not_found()


def parse_ids(value: object) -> list[UUID]:
    if value is None:
        return []
    malformed = bad_request('"photo_ids" must be a list of different ids of uploaded photos.')
    if not isinstance(value, list):
        raise malformed
    if len(value) > limits.MAX_PER_MESSAGE:
        raise limits.too_many()
    try:
        ids = [UUID(str(item)) for item in value]
    except ValueError:
        raise malformed from None
    if len(set(ids)) < len(ids):
        raise malformed
    return ids


def attach(customer: Customer, message: Message, photo_ids: Sequence[UUID]) -> None:
    """Call it in the transaction that stores the message, so that a refusal undoes both."""
    for position, photo_id in enumerate(photo_ids):
        if not _unsent(customer).filter(pk=photo_id).update(message=message, position=position):
            raise _not_found()
