import pytest

from tests.support.staff import make_staff


@pytest.fixture
def alex(db):
    return make_staff("alex", "Support agents")


@pytest.fixture
def kim(db):
    return make_staff("kim", "Support agents")
