"""Reads the environment, and keeps the data folder and the secret key in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import environ

env = environ.Env()
env.read_env(os.environ.get("CHAT_ENV_FILE", ".env"))


def data_dir() -> Path:
    return Path(env.str("CHAT_DATA_DIR", "") or "data").resolve()


def private_dir(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def private_file(path: Path) -> Path:
    """Create the file for its owner only, even in a folder that others can read."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def stored_secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            # Linking is atomic: processes that start together agree on one key.
            os.link(draft.name, path)
    return path.read_text().strip()
