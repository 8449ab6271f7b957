import pytest
from django.contrib.auth import get_user_model
from django.core.cache import cache


@pytest.fixture(autouse=True)
def _fresh_throttles():
    cache.clear()
    yield
    cache.clear()


@pytest.fixture
def imported(db):
    """A customer as an import leaves them: an address and no password."""
    return get_user_model().objects.create_user("kim", "Kim@example.com")


@pytest.fixture(params=["unknown", "staff", "superuser", "inactive", "shared"])
def barred(request, imported):
    """Each reason why Kim's address opens no account."""
    users = get_user_model().objects
    if request.param == "shared":
        users.create_user("other", "KIM@example.com")
    changes = {
        "unknown": {"email": "moved@example.com"},
        "staff": {"is_staff": True},
        "superuser": {"is_superuser": True},
        "inactive": {"is_active": False},
    }
    users.filter(pk=imported.pk).update(**changes.get(request.param, {}))
