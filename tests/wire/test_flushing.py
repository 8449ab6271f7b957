"""The engine's SQLite commits share their flushes, and none is acknowledged before its own."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import connection

from chat import background, group_commit
from chat.models import Alert, Message
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL groups commits itself")


@pytest.fixture
def disk(monkeypatch):
    """Flushes wait until they are let through."""
    disk = SimpleNamespace(flushed=[], ready=threading.Event())

    def fsync(descriptor):
        disk.flushed.append(os.fstat(descriptor).st_ino)
        disk.ready.wait(PATIENCE)

    yield lambda: monkeypatch.setattr(os, "fsync", fsync) or disk
    disk.ready.set()


def test_a_message_is_accepted_only_once_the_log_is_flushed(api, claude, disk):
    api.new_conversation()
    slow = disk()
    with ThreadPoolExecutor(1) as threads:
        sending = threads.submit(api.send_async, "Hello")
        until(lambda: slow.flushed and Message.objects.exists())
        assert slow.flushed == [os.stat(f"{connection.settings_dict['NAME']}-wal").st_ino]
        with pytest.raises(TimeoutError):
            sending.result(0.2)
        slow.ready.set()
        sending.result(PATIENCE)


def on_the_writer(work):
    return background._database_threads.submit(group_commit.run, work).result(PATIENCE)[1]


def test_commits_during_a_flush_go_on_and_share_the_next(transactional_db, disk):
    slow = disk()
    first = on_the_writer(Alert.objects.create)
    until(lambda: slow.flushed)
    others = [on_the_writer(Alert.objects.create) for _ in range(5)]
    slow.ready.set()
    for flush in (first, *others):
        flush.result(PATIENCE)
    assert len(slow.flushed) == 2


def test_a_read_needs_no_flush(transactional_db):
    assert on_the_writer(Alert.objects.exists) is None


def test_a_flush_that_fails_is_an_outage(api, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    api.new_conversation()
    monkeypatch.setattr(os, "fsync", fail)
    assert api.post("Hello").status_code == 503
