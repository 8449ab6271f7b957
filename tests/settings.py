"""The product's own settings, cut off from the developer's keys, services and data."""

import atexit
import os
import shutil
import tempfile

from tests.support.ports import free_port

OUTSIDE = (
    "ANTHROPIC_",
    "CHAT_",
    "OTEL_",
    "DATABASE_",
    "REDIS_URL",
    "EMAIL_URL",
    "OIDC_",
    "SECRET_KEY",
    "TIME_ZONE",
    "TRUSTED_PROXIES",
)
for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
    del os.environ[name]

_data_dir = tempfile.mkdtemp(prefix="orderline-test-")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)
os.environ.update(CHAT_ENV_FILE=os.devnull, CHAT_DATA_DIR=_data_dir)
_on_postgres = os.environ.get("TEST_DATABASE") == "postgres"
if _on_postgres:
    # The `postgres` fixture starts a server there.
    os.environ["DATABASE_URL"] = f"postgres://orderline@127.0.0.1:{free_port()}/postgres"

from chatsite.settings import *  # noqa: E402, F403
from chatsite.settings import DATABASES  # noqa: E402

# Tests send faster than people, and a title call would race with their assertions. Those of the limits
# and the side calls set their own.
CHAT_MESSAGES_PER_MINUTE = CHAT_MAX_RUNNING_REPLIES = 100_000
CHAT_SIDE_MODEL = "none"

if not _on_postgres:
    # A file, because the server's threads and subprocesses share it with the test.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data_dir}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
