import functools
import gc
import os
import threading
from types import SimpleNamespace

import httpx2
import pytest

from chat.simulator import Simulator

pytest.register_assert_rewrite("tests.support.clients", "tests.support.server", "tests.support.services")

ON_POSTGRES = os.environ.get("TEST_DATABASE") == "postgres"
# Their files take longest, and one that started last would leave the other workers idle.
SLOW_FOLDERS = {"browser", "commands", "deploy", "embed", "engine"}

# As in the server. The default has the collector search Django and the SDK over and over.
gc.set_threshold(20_000, 10, 10)


def pytest_collection_finish():
    """What was imported lives for ever, and need not be searched for garbage."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.parent.name not in SLOW_FOLDERS)
    if ON_POSTGRES:
        # The others have nothing to add to their run on SQLite.
        items[:] = [
            item
            for item in items
            if {"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db")
        ]


@pytest.fixture(scope="session")
def postgres():
    """The server behind this run's database. Each pytest process has its own, so a test may restart it."""
    from django.conf import settings

    from tests.support.services import Postgres

    if not ON_POSTGRES:
        pytest.skip("needs TEST_DATABASE=postgres")
    with Postgres(settings.DATABASES["default"]["PORT"]) as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if ON_POSTGRES:
        request.getfixturevalue("postgres")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    from tests.support.flushing import Seeds

    with django_db_blocker.unblock():
        seeds = Seeds()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("django.core.management.commands.flush.emit_post_migrate_signal", seeds.restore)
        yield


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Both kinds of database go with their temporary folder."""
    return True


@pytest.fixture(scope="session", autouse=True)
def _simulator():
    """Whatever a test does, the only Messages API in reach is this one, and the only key a dummy."""
    with Simulator() as simulator:
        os.environ.update(ANTHROPIC_API_KEY="sk-test-not-a-real-key", ANTHROPIC_BASE_URL=simulator.url)
        yield simulator


@pytest.fixture
def claude(_simulator):
    """The simulator. Any test in which it refuses one of our requests fails."""
    _simulator.reset()
    yield _simulator
    rejections = list(_simulator.rejections)
    _simulator.reset()
    assert rejections == []


@pytest.fixture(scope="session")
def _certificates_read_once():
    """Each test gets a new client for Claude, and each would spend 35 ms on the system's certificates."""
    create = httpx2.create_ssl_context
    context_for = functools.cache(lambda file, **options: create(**options))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            httpx2, "create_ssl_context", lambda **options: context_for(os.getenv("SSL_CERT_FILE"), **options)
        )
        yield


@pytest.fixture(scope="session")
def _server(django_db_setup, django_db_blocker, _certificates_read_once):
    from tests.support.server import ThreadServer

    with django_db_blocker.unblock():
        server = ThreadServer()
        server.reset()
    return server


@pytest.fixture
def server(_server, transactional_db, claude):
    from django.core.cache import cache

    # A test without this fixture can still reach the server, through the bus.
    _server.reset()
    _server.is_open = True
    yield _server
    _server.is_open = False
    _server.reset()
    cache.clear()


@pytest.fixture
def dana(db):
    from tests.support.cast import make_dana

    return make_dana()


@pytest.fixture
def omar(db):
    from tests.support.cast import make_omar

    return make_omar()


@pytest.fixture
def sam(db):
    from tests.support.cast import make_user

    return make_user("sam", is_staff=True, is_superuser=True)


@pytest.fixture
def script_for(server):
    """Makes API clients: `script_for(omar)`, or `script_for(None)` for a stranger."""
    from tests.support.clients import Script

    made = []

    def make(user, url=server.url):
        made.append(Script(url, user))
        return made[-1]

    yield make
    for script in made:
        script.close()


@pytest.fixture
def api(script_for, dana):
    return script_for(dana)


@pytest.fixture(params=["socket", "stream"])
def transport(request):
    return request.param


@pytest.fixture(autouse=True)
def files_are_at_rest(monkeypatch):
    monkeypatch.setattr("chat.orders.importing.unfinished.QUIET_SECONDS", 0)


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("chat.turns.calling.FIRST_WAIT", 0.01)


@pytest.fixture
def stuck_tool(monkeypatch):
    """Makes get_order hang until the test is over."""
    entered, released = threading.Event(), threading.Event()

    def hang(customer, typed):
        entered.set()
        released.wait()
        raise RuntimeError("released")

    monkeypatch.setattr("chat.orders.lookup.matching_numbers", hang)
    yield SimpleNamespace(entered=entered)
    released.set()


@pytest.fixture
def mailbox(settings):
    from tests.support.mailbox import Mailbox

    mailbox = Mailbox(settings)
    yield mailbox
    mailbox.close()


@pytest.fixture(scope="session")
def _handler():
    from django.test.client import ClientHandler

    return ClientHandler(enforce_csrf_checks=False)


@pytest.fixture
def client(client, _handler):
    """A handler of its own would search all static files again for each test."""
    client.handler = _handler
    return client
