import pytest

from tests.support.server import ProcessServer


@pytest.fixture
def start():
    """Starts servers as processes of their own, and kills them when the test ends."""
    started = []

    def start(command, *arguments, env):
        started.append(ProcessServer(command, "--port", "0", *arguments, env=env))
        return started[-1]

    yield start
    for server in started:
        server.kill()
