"""What a release stored reads the same today. Each `format` folder holds what fill.py made with one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest

from tests.conftest import ON_POSTGRES
from tests.upgrade.fill import DUMMY_KEY

HERE = Path(__file__).parent
KIND = "postgres" if ON_POSTGRES else "sqlite"


@pytest.fixture(params=sorted(HERE.glob("format*")), ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def database_url(stored, tmp_path, request):
    if not ON_POSTGRES:
        return f"sqlite:///{shutil.copy(stored / 'sqlite.db', tmp_path)}"
    server = request.getfixturevalue("postgres")
    with psycopg.connect(server.url(), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {stored.name}")
    with psycopg.connect(server.url(stored.name)) as connection:
        connection.execute((stored / "postgres.sql").read_text())
    return server.url(stored.name)


def known_then(now, then):
    """`now` without the fields that a later release added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: known_then(value, then[name]) for name, value in now.items() if name in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_then, now, then))
    return now


@pytest.mark.django_db
def test_a_released_database_migrates_and_reads_the_same(stored, database_url):
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "chatsite.settings",
        "DATABASE_URL": database_url,
        "SECRET_KEY": DUMMY_KEY,
    }
    now = json.loads(subprocess.check_output([sys.executable, HERE / "read.py"], env=env))
    then = json.loads((stored / f"{KIND}.json").read_text())
    assert known_then(now, then) == then
