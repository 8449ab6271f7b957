import pytest
from django.test.client import ClientHandler


@pytest.fixture(scope="session")
def _handler():
    return ClientHandler(enforce_csrf_checks=False)


@pytest.fixture
def client(client, _handler):
    """A handler of its own would search all static files again for each test."""
    client.handler = _handler
    return client
