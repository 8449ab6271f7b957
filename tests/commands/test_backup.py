"""`backup` and `restore` as an operator runs them, from this run's database into a new one of its kind."""

import json
import os
import resource
import secrets
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import psycopg
import pytest
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from chat.models import Message
from chat.simulator import Reply
from chatsite.backups import archive
from tests.support.server import manage, shared_database
from tests.support.waiting import PATIENCE, until

pytestmark = pytest.mark.django_db(transaction=True)

ON_SQLITE = connection.vendor == "sqlite"
only_postgres = pytest.mark.skipif(ON_SQLITE, reason="needs TEST_DATABASE=postgres")
COUNT_FOUND = (
    "from chat.fulltext import search_messages; from chat.models import Message;"
    "Message.objects.filter(text='Noted.').update(text='One more teapot');"
    "print(search_messages(Message.objects.all(), 'teapot').count())"
)


def finish(process):
    out, errors = process.communicate(timeout=4 * PATIENCE)
    return subprocess.CompletedProcess(process.args, process.returncode, out, errors)


class Machine:
    """A fresh installation, with an empty database."""

    def __init__(self, data):
        self.data, self.key, self.url = data, data / "secret-key", None
        if not ON_SQLITE:
            name = f"restored_{secrets.token_hex(4)}"
            with connection.cursor() as cursor:
                cursor.execute(f"CREATE DATABASE {name}")
            self.url = f"{shared_database()['DATABASE_URL'].rpartition('/')[0]}/{name}"

    def run(self, *arguments, env=None, **options):
        env = {"CHAT_DATA_DIR": str(self.data), "DATABASE_URL": self.url, **(env or {})}
        return finish(manage(*map(str, arguments), env=env, stderr=subprocess.PIPE, **options))

    def ok(self, *arguments):
        done = self.run(*arguments)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def connect(self):
        return closing(
            psycopg.connect(self.url) if self.url else sqlite3.connect(self.data / "orderline.sqlite3")
        )

    def value(self, query):
        with self.connect() as database:
            return database.execute(query).fetchone()[0]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "data")


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "shop.backup"


@pytest.fixture
def backup(file):
    call_command("backup", file)
    return file


@pytest.fixture
def bulk():
    """32 MB, which compress to half."""
    expiry = datetime(2100, 1, 1, tzinfo=UTC)
    Session.objects.bulk_create(Session(str(key), secrets.token_hex(50_000), expiry) for key in range(320))


def start_backup(file, env=None, **options):
    env = {"DATABASE_URL": shared_database()["DATABASE_URL"], **(env or {})}
    return manage("backup", str(file), env=env, stderr=subprocess.PIPE, **options)


def files_up_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def rewrite(backup, ending=b"", **changes):
    with zipfile.ZipFile(backup) as old:
        manifest, database = json.loads(old.read(archive.MANIFEST)), old.read(archive.DATABASE)
    with zipfile.ZipFile(backup, "w") as new:
        new.writestr(archive.MANIFEST, json.dumps(manifest | changes))
        new.writestr(archive.DATABASE, database + ending)


@contextmanager
def chatting(api):
    stop, states = threading.Event(), []

    def chat():
        while not stop.wait(0.02):
            api.new_conversation()
            states.append(api.ask("And the rest?").get("state"))

    thread = threading.Thread(target=chat)
    thread.start()
    try:
        until(lambda: states)
        yield states
    finally:
        stop.set()
        thread.join()


def test_two_backups_under_traffic_bring_the_shop_to_a_fresh_machine(api, claude, file, machine, settings):
    claude.script(Reply("Noted."))
    claude.always(Reply("On its way."))
    api.ask("My teapot is broken")
    with chatting(api) as states:
        before = Message.objects.count()
        backups = [start_backup(file), start_backup(file)]
        assert [finish(one).returncode for one in backups] == [0, 0]
    assert set(states) == {"complete"}
    assert list(file.parent.iterdir()) == [file]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    machine.ok("restore", file)
    assert machine.key.read_text() == settings.SECRET_KEY
    assert {stat.S_IMODE(path.stat().st_mode) for path in machine.data.iterdir()} == {0o600}
    assert machine.value("SELECT count(*) FROM chat_message") >= before
    # A turn and its two messages are stored together, so a copy of one moment has them together.
    assert machine.value("SELECT count(*) - 2 * (SELECT count(*) FROM chat_turn) FROM chat_message") == 0
    assert machine.ok("shell", "-v0", "-c", COUNT_FOUND) == "2\n"


def test_a_restore_after_migrate_can_fail_and_be_repeated(dana, bulk, backup, machine, settings):
    machine.ok("migrate")
    generated, broken = machine.key.read_text(), backup.with_name("broken")
    # On SQLite the disk fills up. On PostgreSQL the very last statement fails.
    rewrite(shutil.copy(backup, broken), ending=b"SELECT 1 / 0;")
    failed = machine.run("restore", broken, **files_up_to(5_000_000))
    assert failed.returncode == 1
    assert "Nothing was" in failed.stderr
    assert machine.key.read_text() == generated
    assert machine.value("SELECT count(*) FROM auth_user") == 0
    assert {path.name for path in machine.data.iterdir()} <= {"orderline.sqlite3", "secret-key"}

    machine.ok("restore", backup)
    assert machine.key.read_text() == settings.SECRET_KEY
    assert machine.value("SELECT count(*) FROM django_session") == 320


def test_a_database_with_data_is_refused(dana, backup, settings):
    rewrite(backup, secret_key="another")
    with pytest.raises(CommandError, match="already holds data"):
        call_command("restore", backup)
    assert (settings.DATA_DIR / "secret-key").read_text() == settings.SECRET_KEY


@pytest.mark.skipif(not ON_SQLITE, reason="only SQLite knows who has it open")
def test_a_database_that_a_server_has_open_is_refused(backup, machine):
    machine.data.mkdir()
    with machine.connect() as server:
        server.execute("PRAGMA journal_mode=WAL")
        server.execute("SELECT * FROM sqlite_master")
        assert "Stop the server" in machine.run("restore", backup).stderr


@only_postgres
def test_data_that_arrives_during_a_restore_is_kept(backup, dana, monkeypatch):
    monkeypatch.setattr("chatsite.backups.contents.refuse_if_used", lambda: None)
    with pytest.raises(CommandError, match="psql failed"):
        call_command("restore", backup)
    dana.refresh_from_db()


def overwrite(whole, place):
    return whole[:place] + b"bad sector" + whole[place + 10 :]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: b"",
        lambda whole: whole[:-1],
        lambda whole: whole[: len(whole) // 2],
        lambda whole: overwrite(whole, 100),
        lambda whole: overwrite(whole, len(whole) // 2),
        lambda whole: b"SQLite format 3\0" + bytes(4080),
        lambda whole: whole.replace(b"orderline.json", b"something.else"),
    ],
    ids=["empty", "last byte", "half", "manifest", "database", "no zip", "another zip"],
)
def test_a_damaged_or_foreign_file_is_refused(backup, spoil):
    backup.write_bytes(spoil(backup.read_bytes()))
    with pytest.raises(CommandError, match="damaged, cut short or not from"):
        call_command("restore", backup)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"kind": "PostgreSQL" if ON_SQLITE else "SQLite"}, "Check DATABASE_URL"),
        ({"migrations": [["chat", "9999_later"]]}, "newer Orderline"),
    ],
)
def test_a_backup_that_does_not_fit_is_refused(backup, change, words):
    rewrite(backup, **change)
    with pytest.raises(CommandError, match=words):
        call_command("restore", backup)


def test_a_key_from_the_environment_stays_out_and_a_different_one_is_named(file, machine, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "set by the operator")
    call_command("backup", file)
    with archive.reading(file) as (manifest, _):
        assert manifest.secret_key == ""
    restored = machine.run("restore", file, env={"SECRET_KEY": None})
    assert restored.returncode == 0
    assert "Set SECRET_KEY as it was then" in restored.stderr


def test_a_backup_needs_no_migration_to_be_applied_first(file):
    recorder = MigrationRecorder(connection)
    recorder.record_unapplied("sessions", "0001_initial")
    try:
        call_command("backup", file)
    finally:
        recorder.record_applied("sessions", "0001_initial")
    assert zipfile.is_zipfile(file)


def test_a_backup_in_the_wrong_folder_leaves_the_last_one(backup, machine):
    last = backup.read_bytes()
    assert "not an Orderline database" in machine.run("backup", backup).stderr
    assert backup.read_bytes() == last


def test_a_backup_replaces_neither_what_it_saves_nor_a_folder(settings, tmp_path):
    live = [connection.settings_dict["NAME"]] if ON_SQLITE else []
    for target in (*live, settings.DATA_DIR / "secret-key", tmp_path, tmp_path / "missing" / "file"):
        with pytest.raises(CommandError, match=r"to be saved|not a plain file|no folder"):
            call_command("backup", target)


def is_writing(process, folder):
    try:
        files = [entry.path for entry in os.scandir(f"/proc/{process.pid}/fd")]
        return any(str(folder) in os.readlink(one) and os.stat(one).st_size > 100_000 for one in files)
    except FileNotFoundError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")
def test_a_failed_or_killed_backup_leaves_the_last_one_and_no_litter(backup, bulk):
    last = backup.read_bytes()
    failed = finish(start_backup(backup, **files_up_to(5_000_000)))
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[-1].startswith("CommandError: No backup was written")

    killed = start_backup(backup)
    until(lambda: is_writing(killed, backup.parent))
    killed.kill()
    assert finish(killed).returncode == -9
    assert backup.read_bytes() == last
    assert list(backup.parent.iterdir()) == [backup]


def test_memory_does_not_grow_with_the_database(bulk, file):
    tracemalloc.start()
    try:
        call_command("backup", file)
        with archive.reading(file):
            peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 12_000_000


@only_postgres
def test_the_password_is_on_no_command_line_and_in_no_error(backup, tmp_path, monkeypatch, capfd):
    last, stand_in = backup.read_bytes(), tmp_path / "pg_dump"
    stand_in.write_text(f'#!/bin/sh\necho "$@" >&2\necho "$PGPASSWORD" > {tmp_path}/given\necho half\nexit 3')
    stand_in.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setitem(connection.settings_dict, "PASSWORD", "hush-hush")
    with pytest.raises(CommandError, match="pg_dump failed with status 3") as failure:
        call_command("backup", backup)
    arguments = capfd.readouterr().err
    assert "dbname=" in arguments
    assert "hush-hush" not in f"{arguments} {failure.value}"
    assert (tmp_path / "given").read_text() == "hush-hush\n"
    assert backup.read_bytes() == last
