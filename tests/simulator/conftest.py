import anthropic
import pytest

from chat.simulator import Simulator


@pytest.fixture(scope="package")
def running_simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def sim(running_simulator):
    yield running_simulator
    running_simulator.reset()


@pytest.fixture(scope="package")
def sdk(running_simulator):
    with anthropic.Anthropic(
        api_key="test", base_url=running_simulator.url, max_retries=0, timeout=10
    ) as client:
        yield client
