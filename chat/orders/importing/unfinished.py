"""Keeps out a file that is still being written, or whose writer broke off."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from chat.models import Order
from chat.orders.importing.options import ImportRefused, quoted
from chat.orders.importing.parsed import ParsedFile

QUIET_SECONDS = 2.0

_LAST_ADDRESS = re.compile(r"[^\s,;|<:]+@[\w.-]+\Z")
_USUAL_ENDINGS = ("com", "net", "org", "edu", "gov")


@contextmanager
def at_rest(path: Path) -> Iterator[None]:
    """Refuses unless the file stays as it is while the block reads it, and for a while after it was saved."""
    before, started = _state(path), time.monotonic()
    wait = min(QUIET_SECONDS, path.stat().st_mtime + QUIET_SECONDS - time.time())
    writers = _open_for_writing(path)
    if _tail(path).endswith("\n"):
        # A script that waits for this import is not writing meanwhile.
        writers -= {os.getpid(), os.getppid()}
    if writers:
        raise _unfinished(f"Process {min(writers)} has the file open for writing.")
    yield
    time.sleep(max(0, started + wait - time.monotonic()))
    if _state(path) != before:
        raise _unfinished("The file changed while it was being read.")


def _unfinished(sign: str) -> ImportRefused:
    return ImportRefused(f"{sign} It may still be being written: import it when it is complete and closed.")


def _state(path: Path) -> tuple[int, ...] | None:
    with suppress(FileNotFoundError):
        stat = path.stat()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns
    return None


def _open_for_writing(path: Path) -> set[int]:
    """The processes, as far as this user may see them. Only Linux has the list."""
    target, found = str(path.resolve()), set()
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # another user's, or it has ended
            for link in (folder / "fd").iterdir():
                with suppress(FileNotFoundError):
                    # The link's own permissions tell how the file was opened.
                    if str(link.readlink()) == target and link.lstat().st_mode & 0o200:
                        found.add(int(folder.name))
    return found


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 600))
        return file.read(600).replace(b"\0", b"").decode(errors="replace")  # UTF-16 pads with zeros.


def check_last_address(path: Path, file: ParsedFile) -> None:
    """A cut in any other cell is mended by the next import. Here it would give the order to a stranger."""
    if not (match := _LAST_ADDRESS.search(_tail(path).lower())):
        return
    address, emails = match[0], {order.email for order in file.orders}
    if address not in emails or Order.objects.filter(email__iexact=address).exists():
        return
    domain, ending = address.rpartition("@")[2], address.rpartition(".")[2]
    if (
        _goes_on(ending, _USUAL_ENDINGS)
        or _goes_on(domain, {email.rpartition("@")[2] for email in emails})
        or Order.objects.filter(email__icontains=f"@{domain}").exclude(email__iendswith=domain).exists()
    ):
        raise ImportRefused(
            f"The file stops at {quoted(address)} with no line break, so that address may be cut off. "
            "Export it again or, if the address is whole, end the file with a line break."
        )


def _goes_on(start: str, texts: Iterable[str]) -> bool:
    return any(text != start and text.startswith(start) for text in texts)
