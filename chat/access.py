"""The only road from a customer to an order or a conversation.

Ownership is part of every query, staff included, and "not yours" looks exactly like "missing".
"""

import os
import uuid
from datetime import datetime
from typing import Any, TypeAlias

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils.crypto import constant_time_compare, salted_hmac

from chat import rows
from chat.models import Conversation, Order
from chat.refusals import not_found

# An instance of the project's user model, whichever that is.
Customer: TypeAlias = Any


def orders(customer: Customer) -> QuerySet[Order]:
    # By id: filtering on an absent customer would match the orders that have no owner.
    if customer.pk is None:
        raise ValueError("Orders belong to signed-in customers only.")
    return Order.objects.filter(customer_id=customer.pk)


def belongs_to_another(customer: Customer, key: str) -> bool:
    """For the staff's log only. The answer must never reach the customer or the model."""
    return Order.objects.filter(key=key).exclude(customer_id=customer.pk).exists()


def newest_order_stated_at() -> datetime | None:
    """The same for every customer, so it tells nobody about anybody's order."""
    return Order.objects.order_by("-pk").values_list("stated_at", flat=True).first()


def conversations(customer: Customer) -> QuerySet[Conversation]:
    return Conversation.objects.filter(customer_id=customer.pk)


def listed_conversations(customer: Customer) -> QuerySet[Conversation]:
    """Without those that the customer removed. A later message brings one back."""
    return conversations(customer).filter(Q(removed_at=None) | Q(removed_at__lt=F("updated_at")))


def create_conversation(customer: Customer) -> Conversation:
    return Conversation.objects.create(customer=customer)


def new_conversation_id(customer: Customer) -> uuid.UUID:
    """An id that only this customer can use, so that opening a new chat need not store anything."""
    return _signed_id(customer, os.urandom(6), settings.SECRET_KEY)


def _signed_id(customer: Customer, nonce: bytes, key: str | bytes) -> uuid.UUID:
    signature = salted_hmac("chat.conversation", f"{customer.pk}:{nonce.hex()}", key, algorithm="sha256")
    return uuid.UUID(bytes=nonce + signature.digest()[:10], version=4)


def _is_signed_for(customer: Customer, conversation_id: uuid.UUID) -> bool:
    return any(
        constant_time_compare(conversation_id.hex, _signed_id(customer, conversation_id.bytes[:6], key).hex)
        for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
    )


def stored_conversation(
    customer: Customer, conversation_id: uuid.UUID, *, lock: bool = False
) -> Conversation | None:
    return next(iter(rows.find(Conversation, pk=conversation_id, customer_id=customer.pk, lock=lock)), None)


def conversation(customer: Customer, conversation_id: uuid.UUID, *, lock: bool = False) -> Conversation:
    """The customer's conversation; unsaved if it is a new chat. `lock` saves it and serialises writers."""
    if stored := stored_conversation(customer, conversation_id, lock=lock):
        return stored
    if not _is_signed_for(customer, conversation_id):
        raise not_found()
    if lock:
        found = conversations(customer).select_for_update(no_key=True)
        return found.get_or_create(pk=conversation_id, defaults={"customer": customer})[0]
    return Conversation(pk=conversation_id, customer=customer)
