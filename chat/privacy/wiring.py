"""Ties privacy to what Django and the importer do."""

from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.db.backends.signals import connection_created
from django.db.models.signals import pre_delete, pre_save

from chat.models import Conversation
from chat.orders.writer.plan import ADDRESS_BARS, BARS
from chat.privacy import addresses, deleting, sqlite_file, tombstones


def connect() -> None:
    connection_created.connect(sqlite_file.prepare_connection)
    BARS[tombstones.NOTE] = tombstones.barred
    ADDRESS_BARS.append(tombstones.erased_addresses)
    receivers: dict[Any, Any] = {
        Conversation: deleting.before_conversation_is_deleted,
        get_user_model(): deleting.before_user_is_deleted,
    }
    # A proxy sends the signal under its own name.
    for model in apps.get_models():
        if receiver := receivers.get(model._meta.concrete_model):
            pre_delete.connect(receiver, sender=model)
        if issubclass(model, get_user_model()):
            pre_save.connect(addresses.before_user_is_saved, sender=model)
