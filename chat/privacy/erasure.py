"""Erases one customer whole."""

import json
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Q
from django.db.models.deletion import get_candidate_relations_to_delete
from django.dispatch import Signal

from chat.conf import conf
from chat.models import ErasureRequest, Message, Note, Order, OrderUpload, Photo, ProvenAddress, Reading
from chat.privacy import addresses, deleting, requests, scrubbing, subjects, tombstones
from chat.privacy.spend import ERASED
from chat.privacy.subjects import Subject

# For a shop's own part of the work. Sent in the last transaction, with `user` (or None) and `addresses`.
customer_erasing = Signal()

# The apps whose rows may go with an account.
OUR_APPS = {"chat", "admin", "account", "socialaccount"}
MAX_SOUGHT_IN_UPLOADS = 200


def why_forbidden(actor: Any, subject: Subject) -> str:
    if not actor.has_perm("chat.erase_customer"):
        return "You may not erase customers."
    if subject.user == actor:
        return "You cannot erase your own account."
    if subject.is_staff and not actor.is_superuser:
        return "Only a superuser can erase a member of staff."
    return ""


def counts(subject: Subject) -> dict[str, int]:
    conversations = subject.conversations()
    return {
        "orders": subject.orders().count(),
        "conversations": conversations.count(),
        "messages": Message.objects.filter(conversation__in=conversations).count(),
        "photos": Photo.objects.filter(customer=subject.user).count() if subject.user else 0,
        "notes": Note.objects.filter(conversation__in=conversations).count(),
    }


def in_words(amounts: dict[str, int]) -> str:
    return ", ".join(f"{n:,} {name.removesuffix('s') if n == 1 else name}" for name, n in amounts.items())


def why_account_stays(subject: Subject) -> str:
    """Blank if it goes, or if there is none."""
    if (user := subject.user) is None:
        return ""
    if not conf().erase_accounts:
        return "The account stays, because it belongs to the shop's own site. Erase it there."
    relations: list[Any] = list(get_candidate_relations_to_delete(user._meta))
    memberships = {field.remote_field.through for field in user._meta.many_to_many if _is_access(field)}
    foreign = {
        str(model._meta.verbose_name_plural)
        for relation in relations
        if (model := relation.related_model)._meta.app_label not in OUR_APPS
        and model not in memberships
        and model._base_manager.filter(**{relation.field.name: user}).exists()
    }
    if foreign:
        return f"The account stays, because the shop's own data refers to it: {', '.join(sorted(foreign))}."
    return ""


def which_orders_stay(subject: Subject) -> str:
    """Blank unless there are orders that may be theirs, but that only staff can tell."""
    if subject.user is None:
        return ""
    unproven = (addresses.claimed_by(subject.user) | addresses.formerly_of(subject.user)) - subject.addresses
    if amount := subjects.orders_under(unproven).filter(customer=None).count():
        return (
            f"Not included: {in_words({'orders': amount})} without an owner, under an address that the "
            "account has not proven. To include an order, give it to the account."
        )
    return ""


def _is_access(field: Any) -> bool:
    return field.related_model._meta.label in ("auth.Group", "auth.Permission")


def erase(subject: Subject, actor: Any = None) -> str:
    """Says what was done. The caller checks `why_forbidden`. If it is interrupted, it can be repeated."""
    user, erased = subject.user, in_words(counts(subject))
    subjects.record(actor, Reading.Action.ERASURE, f"{subjects.reference(subject)}: {erased}")
    deleting.delete_conversations(subject.conversations())
    # These read much, so they come before the lock.
    every_address = subject.addresses | (addresses.formerly_of(user) if user else set())
    uploads, left = _uploads_holding(subject, every_address), which_orders_stay(subject)
    if conf().erase_accounts:
        scrubbing.end_sign_ins_under_way(subject.addresses)
    with transaction.atomic():
        customer_erasing.send(Subject, user=user, addresses=subject.addresses)
        OrderUpload.objects.filter(pk__in=uploads).delete()
        _erase_orders(subject, every_address)
        deleting.queued_mail(every_address).delete()
        _clear_mentions_in_admin_history(every_address)
        remark = why_account_stays(subject)
        if user:
            # They may have written again meanwhile.
            deleting.delete_conversations(subject.conversations())
            Photo.objects.filter(customer=user).delete()
            ProvenAddress.objects.filter(customer=user).delete()
            requests.close(user, ErasureRequest.State.ERASED)
            ErasureRequest.objects.filter(customer=user).update(customer=None)
        if user and not remark:
            type(user)._base_manager.filter(pk=user.pk).delete()
        scrubbing.schedule()
    done = f"Erased {'the account, ' if user and not remark else ''}{erased}."
    return " ".join(filter(None, [done, remark, left]))


def _erase_orders(subject: Subject, every_address: set[str]) -> None:
    orders = dict(subject.orders().values_list("pk", "number"))
    tombstones.add(orders.values(), every_address)
    deleting.clear_admin_history(Order, orders)
    Order.objects.filter(pk__in=orders).delete()
    # Staff gave these to another account, whose download would show the address.
    subjects.orders_under(every_address).exclude(customer=None).update(email="")


def _clear_mentions_in_admin_history(every_address: set[str]) -> None:
    """Of rows that were deleted earlier, such as a former entry for the same address."""
    if every_address and apps.is_installed("django.contrib.admin"):
        named = Q(*(Q(object_repr__iexact=one) for one in every_address), _connector=Q.OR)
        ours = apps.get_model("admin", "LogEntry").objects.filter(content_type__app_label__in=OUR_APPS)
        ours.filter(named).update(object_repr=ERASED, change_message="")


def _uploads_holding(subject: Subject, every_address: set[str]) -> list[Any]:
    """An upload that cannot be searched as plain text, such as a workbook, counts as holding them."""
    orders = subject.orders().values_list("number", "email")
    sought = every_address | {text.lstrip("#").lower() for order in orders for text in order if text}
    searchable = len(sought) <= MAX_SOUGHT_IN_UPLOADS and all(text.isascii() for text in sought)

    def holds(upload: OrderUpload) -> bool:
        file = b"".join(upload.parts.order_by("pk").values_list("content", flat=True))
        if not searchable or file.startswith(b"PK"):
            return True
        shown = json.dumps([upload.file_name, upload.message, upload.preview]).encode()
        # Without its zero bytes, ASCII in UTF-16 is ASCII.
        content = (file.replace(b"\0", b"") + shown).lower()
        return any(text.encode() in content for text in sought)

    return [upload.pk for upload in OrderUpload.objects.all() if holds(upload)]
