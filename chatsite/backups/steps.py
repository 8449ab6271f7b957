"""The steps of a backup and of a restore, for either database."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.crypto import salted_hmac

from chatsite import durable
from chatsite.backups import archive, contents, postgresql, sqlite
from chatsite.backups.archive import Manifest

_engine = sqlite if connection.vendor == "sqlite" else postgresql


def _key_file() -> Path:
    return Path(settings.DATA_DIR) / "secret-key"


def _generated_key() -> str:
    return "" if os.environ.get("SECRET_KEY") else str(settings.SECRET_KEY)


def _key_mark() -> str:
    return salted_hmac("orderline.backup", "", algorithm="sha256").hexdigest()[:16]


@contextmanager
def _explained(outcome: str) -> Iterator[None]:
    try:
        with connection.wrap_database_errors:
            # Not through the pool, which would retry for ten seconds and then hide the cause.
            connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
            yield
    except (OSError, Error) as error:
        raise CommandError(f"{outcome}: {error}") from None


def back_up(path: Path) -> Manifest:
    path = path.resolve()
    with _explained(f"No backup was written to {path}"):
        _check_target(path)
        migrations = sorted(MigrationRecorder(connection).applied_migrations())
        if not any(app == "chat" for app, _ in migrations):
            # In the wrong folder the settings make an empty database, which must not replace a backup.
            raise CommandError(
                f"{connection.settings_dict['NAME']} is not an Orderline database, so no backup was made. "
                "Run this in the server's working folder, with its settings."
            )
        manifest = Manifest(
            format=1,
            made_at=timezone.now(),
            kind=connection.display_name,
            migrations=migrations,
            secret_key=_generated_key(),
            key_mark=_key_mark(),
        )
        with archive.writing(path, manifest) as database:
            _engine.dump(database, path.parent)
    return manifest


def _check_target(path: Path) -> None:
    if not path.parent.is_dir():
        raise CommandError(f"There is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise CommandError(f"{path} is not a plain file. Give the name of the file to write.")
    database = Path(connection.settings_dict["NAME"]).resolve()
    in_use = [Path(f"{database}{end}") for end in ("", "-wal", "-shm") if connection.vendor == "sqlite"]
    if path in (*in_use, _key_file().resolve()):
        raise CommandError(f"{path} is one of the files to be saved. Give another name.")


def restore(path: Path) -> Manifest:
    with _explained("Nothing was restored"), _only_restore(), archive.reading(path) as (manifest, database):
        _check_fit(manifest)
        contents.refuse_if_used()
        # The key first: once the data is in, a restore that was killed could not be repeated.
        with _key_replaced(manifest.secret_key):
            _engine.load(database)
    return manifest


def uses_other_key(restored: Manifest) -> bool:
    """Whether the next start will have another key than the server that made the backup."""
    return not (restored.secret_key and _generated_key()) and restored.key_mark != _key_mark()


@contextmanager
def _only_restore() -> Iterator[None]:
    """Of two at once, the one that failed would put the wrong key back."""
    with durable.opened(settings.DATA_DIR) as folder:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def _check_fit(manifest: Manifest) -> None:
    if manifest.kind != connection.display_name:
        raise CommandError(
            f"This is a backup of {manifest.kind}, and the database here is {connection.display_name}. "
            "Nothing was changed. Check DATABASE_URL."
        )
    known = MigrationLoader(None).disk_migrations
    for app, name in manifest.migrations:
        if app == "chat" and (app, name) not in known:
            raise CommandError(
                f"This backup is from a newer Orderline, which has the migration {name}. "
                "Nothing was changed. Install that version first."
            )


@contextmanager
def _key_replaced(key: str) -> Iterator[None]:
    """The old key comes back if the block fails."""
    path = _key_file()
    old = path.read_bytes() if path.exists() else None
    if key:
        with durable.replacing(path) as file:
            file.write(key.encode())
    try:
        yield
    except Exception:
        if old is None:
            path.unlink(missing_ok=True)
        elif key:
            with durable.replacing(path) as file:
                file.write(old)
        raise
