"""What goes with a conversation or an account, however it is deleted."""

import time
from collections.abc import Collection, Iterator
from typing import Any
from uuid import UUID

from django.apps import apps
from django.db import connection, transaction
from django.db.models import Count, Model, Q, QuerySet

from chat import alerts, bus, cases, mail
from chat.models import Conversation, ErasureRequest, Mail, ModelCall, Photo, ToolCall, Turn
from chat.privacy import requests, scrubbing
from chat.privacy.spend import ERASED
from chat.stats import rollup
from chat.tools import registry
from chat.turns import queue

Outcome = ToolCall.Outcome

CONVERSATIONS_AT_ONCE = 100
# Counted in messages, of which a photo is worth many.
WEIGHT_AT_ONCE = 500
PHOTO_WEIGHT = 20
# Longer than a writer that waits for SQLite sleeps between its attempts.
PAUSE_SECONDS = 0.11


def delete_conversations(conversations: QuerySet[Conversation]) -> int:
    """In short transactions. One that no longer fits the query when its turn comes is spared."""
    deleted = 0
    for number, batch in enumerate(_batches(conversations)):
        _let_others_write(number)
        with transaction.atomic():
            ids = _lock(conversations.filter(pk__in=batch))
            _clear(ids)
            doomed: Any = Conversation.objects.filter(pk__in=ids)
            doomed.is_cleared = True
            doomed.delete()
        deleted += len(ids)
    return deleted


def delete_photos(photos: QuerySet[Photo]) -> int:
    ids, size, deleted = list(photos.values_list("pk", flat=True)), WEIGHT_AT_ONCE // PHOTO_WEIGHT, 0
    for start in range(0, len(ids), size):
        _let_others_write(start)
        deleted += photos.filter(pk__in=ids[start : start + size]).delete()[0]
    return deleted


def _let_others_write(done: int) -> None:
    if done and connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(PAUSE_SECONDS)


def _batches(conversations: QuerySet[Conversation]) -> Iterator[list[UUID]]:
    oldest = conversations.order_by("updated_at").values_list("pk", flat=True)
    while ids := list(oldest[:CONVERSATIONS_AT_ONCE]):
        weighed = Conversation.objects.filter(pk__in=ids).annotate(
            weight=Count("messages") + PHOTO_WEIGHT * Count("messages__photos")
        )
        batch: list[UUID] = []
        total = 0
        for pk, weight in weighed.values_list("pk", "weight"):
            if not batch or total + weight <= WEIGHT_AT_ONCE:
                batch.append(pk)
                total += weight
        yield batch


def _lock(conversations: QuerySet[Conversation]) -> list[UUID]:
    """Conversations and then turns, each by key, as the engine does. Nothing can then add to their logs."""
    ids = list(conversations.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))
    turns = Turn.objects.unfinished().filter(conversation__in=ids)
    list(turns.select_for_update().order_by("pk").values_list("pk"))
    return ids


def _clear(ids: list[UUID]) -> None:
    """Stop the replies, and take the text out of the rows that outlive these conversations."""
    busy = Turn.objects.unfinished().filter(conversation__in=ids).values_list("conversation", flat=True)
    for conversation_id in set(busy):
        queue.request_stop(conversation_id)
        bus.publish_on_commit("changed", conversation=str(conversation_id))
    _clear_tool_calls(ToolCall.objects.filter(conversation__in=ids))
    ModelCall.objects.filter(conversation__in=ids).exclude(error="").update(error=ERASED)
    clear_admin_history(Conversation, ids)
    alerts.settle(*map(cases.waiting_alert, ids))
    rollup.keep_counts_of(ids)
    scrubbing.schedule()
    bus.publish_on_commit("inbox")


def _clear_tool_calls(calls: QuerySet[ToolCall]) -> None:
    # The model may have made the name up, from anything that it read.
    unproven = [Outcome.UNKNOWN_TOOL, Outcome.INVALID, Outcome.RUNNING, Outcome.INTERRUPTED]
    # Picked here, or SQLite would walk the index of outcomes.
    for pk, name, outcome, ran_by in list(calls.values_list("pk", "name", "outcome", "ran_by")):
        if outcome in unproven and not ran_by and name not in registry.tools():
            ToolCall.objects.filter(pk=pk).update(name=ERASED)
        if outcome == Outcome.RUNNING:
            ToolCall.objects.filter(pk=pk, outcome=outcome).update(outcome=Outcome.INTERRUPTED)
    calls.update(input={}, result="", late_result=None, customer=None, conversation=None, turn=None)


def admin_history(model: type[Model], keys: Collection[Any]) -> QuerySet[Any]:
    return apps.get_model("admin", "LogEntry").objects.filter(
        content_type__app_label=model._meta.app_label,
        content_type__model=model._meta.model_name,
        object_id__in=[str(key) for key in keys],
    )


def clear_admin_history(model: type[Model], keys: Collection[Any]) -> None:
    """Who changed something, and when, stays."""
    if apps.is_installed("django.contrib.admin"):
        admin_history(model, keys).update(object_repr=ERASED, change_message="")


def sign_in_rows(user: Any) -> list[QuerySet[Any]]:
    tables = {
        "allauth.account": "account.EmailAddress",
        "allauth.socialaccount": "socialaccount.SocialAccount",
    }
    models = [apps.get_model(name) for app, name in tables.items() if apps.is_installed(app)]
    return [model.objects.filter(user=user) for model in models]


def queued_mail(addresses: Collection[str]) -> QuerySet[Mail]:
    to_any = Q(*(Q(recipient__iexact=address) for address in addresses), _connector=Q.OR)
    return Mail.objects.filter(to_any) if addresses else Mail.objects.none()


def before_conversation_is_deleted(instance: Conversation, origin: Any = None, **signal: Any) -> None:
    if not getattr(origin, "is_cleared", False):
        # Its siblings may be next, and locks taken one by one could cross those of the batch save.
        busy = Turn.objects.unfinished().filter(conversation__customer_id=instance.customer_id)
        _lock(Conversation.objects.filter(pk__in=[instance.pk, *busy.values_list("conversation", flat=True)]))
        _clear([instance.pk])
        # Django listed these before the lock, and a queued reply may have started since.
        instance.messages.all().delete()
        instance.turns.all().delete()


def before_user_is_deleted(sender: type[Model], instance: Any, **signal: Any) -> None:
    """Their conversations are deleted with them. Their orders are the shop's records, and stay."""
    _lock(Conversation.objects.filter(customer_id=instance.pk))
    _clear_tool_calls(ToolCall.objects.filter(customer_id=instance.pk))
    queued_mail({mail.address_of(instance)} - {""}).delete()
    clear_admin_history(sender, [instance.pk])
    for rows in sign_in_rows(instance):
        clear_admin_history(rows.model, list(rows.values_list("pk", flat=True)))
    # Nobody is left to name in it. An erasure has closed it before this.
    requests.close(instance, ErasureRequest.State.ACCOUNT_DELETED)
    scrubbing.schedule()
