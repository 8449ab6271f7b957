"""Real `serve` processes that share PostgreSQL and Redis. A test chooses which one each request goes to."""

import httpx2
import pytest

from chat.models import Turn
from chat.simulator import Gate, Reply, Text
from tests.support.clients import Script
from tests.support.server import ProcessServer, shared_database
from tests.support.services import Redis
from tests.support.waiting import PATIENCE, until


def health(server):
    response = httpx2.get(f"{server.url}/healthz", trust_env=False, verify=False, timeout=PATIENCE)
    return response.json()["status"]


class Cluster:
    def __init__(self, redis):
        self.redis = redis
        self.env = shared_database() | {
            "REDIS_URL": redis.url,
            "DATABASE_POOL_SIZE": "5",
            "CHAT_SIDE_MODEL": "none",
            "CHAT_MAX_RUNNING_REPLIES": "20",
            "CHAT_GRACE_SECONDS": "1",
            # On a busy machine, the first of 200 held replies waits long for the last to start.
            "CHAT_STALL_SECONDS": "170",
            "LOG_LEVEL": "WARNING",
        }
        self.servers = [None, None]

    def revive(self):
        for place, server in enumerate(self.servers):
            if server is None or server.process.poll() is not None:
                self.servers[place] = ProcessServer("serve", "--port", "0", env=self.env)
        until(lambda: all(health(server) == "ok" for server in self.servers))


@pytest.fixture(scope="module")
def _cluster(postgres, django_db_setup, _simulator):
    with Redis() as redis:
        cluster = Cluster(redis)
        yield cluster
        for server in filter(None, cluster.servers):
            server.kill()


@pytest.fixture
def cluster(_cluster, transactional_db, claude):
    _cluster.revive()
    yield _cluster
    claude.reset()
    Turn.objects.update(stop_requested=True)
    until(lambda: not Turn.objects.unfinished().exists())


@pytest.fixture
def both(cluster, dana):
    """Dana in one conversation, through each of the two workers."""
    first, second = (Script(server.url, dana) for server in cluster.servers)
    second.id = first.id
    yield first, second
    first.close()
    second.close()


@pytest.fixture
def gate(cluster, claude):
    """Holds a reply after its first words."""
    gate = Gate()
    claude.script(Reply(Text("So far ", gate, "and the rest.")))
    yield gate
    gate.open()
