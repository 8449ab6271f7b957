"""Settings for the database and Redis."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from chatsite.environment import env, private_file, service_url


def _require(module: str, extra: str, variable: str) -> None:
    if not find_spec(module):
        raise ImproperlyConfigured(f"{variable} needs Orderline's `{extra}` extra: pip install '.[{extra}]'")


def databases(data_dir: Path) -> dict[str, Any]:
    url = service_url("DATABASE_URL", "postgres", "postgresql", "sqlite")
    database: dict[str, Any] = (
        env.db_url_config(url)
        if url
        else {"ENGINE": "django.db.backends.sqlite3", "NAME": private_file(data_dir / "orderline.sqlite3")}
    )
    if database["ENGINE"].endswith("sqlite3"):
        database["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            # With less than FULL, a power cut can undo a commit that a customer was told of.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
        }
    else:
        _require("psycopg_pool", "postgres", "DATABASE_URL")
        pool = {
            "min_size": 1,
            "max_size": env.int("DATABASE_POOL_SIZE", 10),
            "timeout": 10,
            # Its waits would double for five minutes, long after the database was back.
            "reconnect_timeout": 3,
        }
        database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {}), "pool": pool}
        # A restart of the database leaves dead connections in the pool.
        database["CONN_HEALTH_CHECKS"] = True
    return {"default": database}


def _redis_url() -> str:
    return service_url("REDIS_URL", "redis", "rediss", "unix")


def caches() -> dict[str, Any]:
    """The sign-in throttles live here."""
    if url := _redis_url():
        options = {"socket_timeout": 3, "socket_connect_timeout": 3}
        backend = "django.core.cache.backends.redis.RedisCache"
        return {
            "default": {"BACKEND": backend, "LOCATION": url, "KEY_PREFIX": "orderline", "OPTIONS": options}
        }
    # Past Django's 300 entries, a busy minute would push them out.
    backend = "django.core.cache.backends.locmem.LocMemCache"
    return {"default": {"BACKEND": backend, "OPTIONS": {"MAX_ENTRIES": 100_000}}}


def channel_layers() -> dict[str, Any]:
    if not (url := _redis_url()):
        return {}
    _require("channels_redis", "redis", "REDIS_URL")
    return {"chat": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [url]}}}
