"""Finds the person whom an export or an erasure is about."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.db.models.functions import Lower

from chat import mail
from chat.models import Conversation, Order, Reading
from chat.orders.importing.owners import Owners
from chat.privacy.addresses import proven_by
from chat.text import clean_text


class PrivacyRefused(Exception):
    """Its text is for staff."""


@dataclass(frozen=True)
class Subject:
    # None if only orders bear the address.
    user: Any
    # In lower case, and only those that an import would take for theirs: anybody can claim an address.
    addresses: set[str]

    @classmethod
    def of(cls, user: Any) -> "Subject":
        return cls(user, proven_by(user))

    def __str__(self) -> str:
        return str(
            mail.address_of(self.user) or self.user.get_username() if self.user else min(self.addresses)
        )

    @property
    def handle(self) -> str:
        """What `find` takes for exactly this person."""
        return f"id:{self.user.pk}" if self.user else str(self)

    @property
    def is_staff(self) -> bool:
        return any(getattr(self.user, flag, False) for flag in ("is_staff", "is_superuser"))

    def conversations(self) -> QuerySet[Conversation]:
        return Conversation.objects.filter(customer=self.user) if self.user else Conversation.objects.none()

    def ownerless_orders(self) -> QuerySet[Order]:
        return orders_under(self.addresses).filter(customer=None)

    def orders(self) -> QuerySet[Order]:
        """In our own tables. Those of a shop that brings its own are not ours to delete."""
        ownerless = self.ownerless_orders()
        return ownerless | Order.objects.filter(customer=self.user) if self.user else ownerless


def orders_under(addresses: set[str]) -> QuerySet[Order]:
    return Order.objects.alias(address=Lower("email")).filter(address__in=addresses)


def find(typed: str) -> Subject:
    """By email address, user name or `id:` and the account's key."""
    typed, users = clean_text(typed).strip(), get_user_model()
    if not typed:
        raise PrivacyRefused("Give an email address or a user name.")
    named = Q(**{users.USERNAME_FIELD: typed})
    if "@" in typed:
        named |= Q(**{f"{users.get_email_field_name()}__iexact": typed})
        named |= Q(pk__in=Owners({typed.lower()}).accounts(typed.lower()))
    by_id = typed.startswith("id:")
    found = _by_id(typed.removeprefix("id:")) if by_id else list(users._base_manager.filter(named))
    if len(found) > 1:
        names = ", ".join(sorted(f"id:{user.pk} ({user.get_username()})" for user in found))
        raise PrivacyRefused(f"Several accounts match. Give one of these ids instead: {names}.")
    subject = Subject.of(found[0]) if found else Subject(None, {typed.lower()})
    if not found and not orders_under(subject.addresses).exists():
        raise PrivacyRefused("No account or order has this address or user name.")
    return subject


def _by_id(typed: str) -> list[Any]:
    try:
        return list(get_user_model()._base_manager.filter(pk=typed))
    except (ValueError, ValidationError):
        return []


def record(actor: Any, action: str, detail: str, conversation_ids: Iterable[UUID] = ()) -> None:
    """Write to the access log. Without an actor, a command did it."""
    who = {"reader_id": actor and actor.pk, "reader_name": actor.get_username() if actor else "(command)"}
    Reading.objects.bulk_create(
        Reading(**who, action=action, conversation_id=one, detail=detail) for one in [None, *conversation_ids]
    )


def reference(subject: Subject) -> str:
    """For the access log, which outlives them. A key that is text may be their name."""
    if subject.user is None:
        return "No account"
    return f"Account {subject.user.pk}" if isinstance(subject.user.pk, int | UUID) else "An account"
