"""Reads the environment, and keeps the data folder and the secret key in it."""

import os
import secrets
import tempfile
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from chatsite import durable, env_file


class _Env(environ.Env):
    def str(self, var: str, default: str) -> str:
        """As written. environ would take a value that starts with $ for another variable's name."""
        return os.environ.get(var, default)


env = _Env()
env_file.load()


def service_url(name: str, *schemes: str) -> str:
    """Checked here, because the libraries' own complaints quote the password."""
    url = os.environ.get(name, "")
    if url and not _is_well_formed(url, schemes):
        raise ImproperlyConfigured(
            f"{name} must look like {schemes[0]}://user:password@host:port, with one of the schemes "
            f"{', '.join(schemes)}. Percent-encode any of / ? # [ ] in the password."
        )
    return url


def _is_well_formed(url: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(url)
        # PostgreSQL takes several hosts.
        for host in parts.netloc.rpartition("@")[2].split(","):
            urlsplit(f"//{host}").port  # noqa: B018
    except ValueError:
        return False
    password_was_cut = "@" in parts.path + parts.query + parts.fragment
    return parts.scheme in schemes and not (password_was_cut and (parts.netloc or parts.scheme != "sqlite"))


def networks(name: str, default: str) -> list[IPv4Network | IPv6Network]:
    listed = os.environ.get(name, "") or default
    try:
        return [] if listed == "none" else [ip_network(one.strip()) for one in listed.split(",")]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name}: {error}. Give a list such as 127.0.0.1,10.0.0.0/8.") from None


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
            os.fsync(draft.fileno())
            # Linking is atomic: processes that start together agree on one key.
            os.link(draft.name, path)
        durable.sync_folder(folder)
    return path.read_text().strip()
