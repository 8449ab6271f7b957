"""A backup's file: a zip of a manifest and the database."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal

from django.core.management import CommandError
from pydantic import AwareDatetime, BaseModel

from chatsite import durable

MANIFEST, DATABASE = "orderline.json", "database"
MAX_MANIFEST_BYTES = 1_000_000
CHUNK_BYTES = 1024 * 1024


class Manifest(BaseModel):
    format: Literal[1]
    made_at: AwareDatetime
    # "SQLite" or "PostgreSQL"
    kind: str
    migrations: list[tuple[str, str]]
    # Empty if the operator sets SECRET_KEY. The mark then tells whether it is still the same.
    secret_key: str
    key_mark: str


@contextmanager
def writing(path: Path, manifest: Manifest) -> Iterator[IO[bytes]]:
    """Gives the stream for the database."""
    with (
        durable.replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        with archive.open(DATABASE, "w", force_zip64=True) as database:
            yield database


@contextmanager
def reading(path: Path) -> Iterator[tuple[Manifest, IO[bytes]]]:
    """The whole file has passed its checksums before anything is given."""
    with path.open("rb") as file, ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
            with archive.open(MANIFEST) as member:
                manifest = Manifest.model_validate_json(member.read(MAX_MANIFEST_BYTES))
            database = stack.enter_context(archive.open(DATABASE))
            while database.read(CHUNK_BYTES):
                pass
            database.seek(0)
        # zipfile raises any of these, depending on which byte is wrong.
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError):
            raise CommandError(
                f"{path} is damaged, cut short or not from `orderline backup`. Nothing was changed."
            ) from None
        yield manifest, database
