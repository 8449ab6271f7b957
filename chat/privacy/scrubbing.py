"""Removes what a delete leaves behind: words in the search index, sessions, and bytes in SQLite's files."""

import json
from collections.abc import Iterator
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY, get_user_model
from django.db import connection
from django.utils import timezone

from chat import fulltext
from chat.background import run_slow
from chat.models import Scrub
from chat.privacy import sqlite_file

SECONDS_BETWEEN = 30.0
# A scrub rewrites a whole index or file, so deletions that come close together share one.
DELAY = timedelta(seconds=30)
RETRY_AFTER = timedelta(minutes=15)
VACUUM_HELP = "Rewrite the database on PostgreSQL too, as is always done on SQLite. Chats wait meanwhile."
POSTPONED = "A long read is using SQLite's log, which still holds erased text. The server will empty it."


def schedule() -> None:
    Scrub.objects.create(due_at=timezone.now() + DELAY)


async def scrub_when_due() -> None:
    await run_slow(_scrub_when_due)


def _scrub_when_due() -> None:
    due = Scrub.objects.filter(due_at__lte=timezone.now())
    # Postponing claims it against other processes, and is the retry if this one dies.
    if due.exists() and due.update(due_at=timezone.now() + RETRY_AFTER):
        scrub()


def scrub(*, vacuum: bool = False) -> bool:
    """Call it outside a transaction. False if a long read kept SQLite's log in use; it then stays due."""
    covered = list(Scrub.objects.values_list("pk", flat=True))
    _end_sessions_of_deleted_users()
    fulltext.MESSAGES.purge()
    if connection.vendor == "sqlite":
        sqlite_file.rewrite()
        if not sqlite_file.empty_the_log():
            return False
    elif vacuum:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM FULL")
    for start in range(0, len(covered), 500):
        Scrub.objects.filter(pk__in=covered[start : start + 500]).delete()
    return True


def _stored_sessions() -> Iterator[tuple[Any, dict[str, Any]]]:
    """Only sessions in the database can be listed. Others expire by themselves."""
    store = import_module(settings.SESSION_ENGINE).SessionStore
    if hasattr(store, "get_model_class"):
        for key, data in store.get_model_class().objects.values_list("pk", "session_data").iterator():
            session = store(key)
            yield session, session.decode(data)


def end_sign_ins_under_way(addresses: set[str]) -> None:
    """A session that waits for an emailed code holds the address, and no user yet."""
    quoted = [json.dumps(address) for address in addresses]
    for session in [
        session
        for session, data in _stored_sessions()
        if SESSION_KEY not in data and any(one in json.dumps(data, default=str).lower() for one in quoted)
    ]:
        session.delete()


def _end_sessions_of_deleted_users() -> None:
    """They let nobody in, but hold the address that was signed in with."""
    users = get_user_model()
    as_key = users._meta.pk.to_python
    signed_in = [(one, as_key(data[SESSION_KEY])) for one, data in _stored_sessions() if SESSION_KEY in data]
    present = users._base_manager.only("pk").in_bulk({user_id for _, user_id in signed_in})
    for session, user_id in signed_in:
        if user_id not in present:
            session.delete()
