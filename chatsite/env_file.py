"""Reads the settings file, `.env`."""

import io
import os
import re
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import Binding, parse_stream


def load() -> None:
    """What the environment has already is kept."""
    name = os.environ.get("CHAT_ENV_FILE", ".env" if Path(".env").is_file() else "")
    if name:
        os.environ.update(read(Path(name)) | os.environ)


def read(path: Path) -> dict[str, str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ImproperlyConfigured(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{path} is not UTF-8. Save it with that encoding.") from None
    settings = {}
    for entry in parse_stream(io.StringIO(text)):
        try:
            if entry.key or entry.error:
                settings[entry.key or ""] = _value(entry)
        except ValueError as problem:
            # Only its number, because any part of a bad line may be a secret.
            raise ImproperlyConfigured(f"{path}, line {_line_number(entry)}: {problem}") from None
    return settings


def _line_number(entry: Binding) -> int:
    """An entry begins with the blank lines above it."""
    written = entry.original.string
    return entry.original.line + written.removesuffix(written.lstrip()).count("\n")


def _value(entry: Binding) -> str:
    """Refuses what readers of such files disagree on, because a secret must not change unnoticed."""
    if entry.value is None or "\0" in entry.value or not re.fullmatch(r"\w+", entry.key or "", re.ASCII):
        raise ValueError(
            'Write NAME=value. Put several lines in double quotes, and write a quote in them as \\".'
        )
    written = entry.original.string.partition("=")[2]
    quote = written.lstrip()[:1]
    if quote not in ("'", '"'):
        if re.search(r"\s#(\s|$)", written):
            raise ValueError(
                "Give a comment a line of its own. If the # is part of the value, quote the value."
            )
        # dotenv would cut "Orders look like #1042" short.
        return written.strip()
    escaped = set(re.findall(r"\\(.)", written, re.DOTALL))
    if (escaped - set('\\"n')) if quote == '"' else (escaped & set("\\'")):
        raise ValueError(
            'A backslash here is unclear. Use double quotes, with \\\\ for a backslash and \\" for a quote.'
        )
    return entry.value
