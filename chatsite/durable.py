"""Writes files so that a crash or a power cut leaves the old one or the new one, whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def sync_folder(folder: Path) -> None:
    """A file's name is on disk only once its folder is. Windows has no such call."""
    if os.name == "posix":
        with opened(folder) as descriptor:
            os.fsync(descriptor)


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file for its owner only, which takes the place of `path` if the block ends well."""
    draft = path.with_name(f".orderline-{secrets.token_hex(8)}.partial")
    try:
        # Without a name, it goes with the process even after `kill -9`.
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600)
    except (AttributeError, OSError):
        # Only Linux has such files, and not on every file system.
        descriptor = os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
            if not draft.exists():
                # Python follows the link in /proc only when it is given a folder's descriptor.
                with opened(path.parent) as folder:
                    os.link(f"/proc/self/fd/{descriptor}", draft.name, dst_dir_fd=folder)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)
