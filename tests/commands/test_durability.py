"""What we acknowledge is on disk. No test can cut the power, so these watch for the calls that flush."""

import os
import stat

import pytest
from django.db import connection

from chatsite import durable
from chatsite.environment import stored_secret_key


@pytest.fixture
def flushed(monkeypatch, tmp_path):
    """For each fsync, its file's inode and the names that the folder had then."""
    calls, fsync = [], os.fsync

    def watched(descriptor):
        calls.append((os.fstat(descriptor).st_ino, os.listdir(tmp_path)))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watched)
    return calls


@pytest.fixture(params=["nameless", "named"])
def draft(request, monkeypatch):
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)


def replace(path):
    with durable.replacing(path) as file:
        file.write(b"new")


def test_a_commit_waits_for_the_disk(db):
    question, answer = {
        "sqlite": ("PRAGMA synchronous", 2),
        "postgresql": ("SHOW synchronous_commit", "on"),
    }[connection.vendor]
    with connection.cursor() as cursor:
        cursor.execute(question)
        assert cursor.fetchone() == (answer,)


@pytest.mark.parametrize("write", [replace, lambda path: stored_secret_key(path.parent)])
def test_a_file_is_on_disk_before_it_has_its_name_and_then_the_name_is(tmp_path, flushed, write):
    path = tmp_path / "secret-key"
    write(path)
    [(first, names_before), (second, names_after)] = flushed
    assert first == path.stat().st_ino
    assert path.name not in names_before
    assert second == tmp_path.stat().st_ino
    assert names_after == [path.name]


def test_a_replaced_file_is_for_its_owner_only(tmp_path, draft):
    path = tmp_path / "file"
    path.touch(mode=0o644)
    replace(path)
    assert path.read_bytes() == b"new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, draft):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), durable.replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
