from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class ImportOptions:
    """Answers to what a file leaves open. Without one, the import asks instead of guessing."""

    encoding: str = "utf-8-sig"
    date_order: str | None = None  # dmy, mdy or ymd
    decimal: str | None = None  # point or comma
    statuses: Mapping[str, str] = field(default_factory=dict)  # the shop's word -> our status
    keep: Mapping[str, str] = field(default_factory=dict)  # column -> first or last
    sheet: str | None = None
    exported_at: datetime | None = None  # if not the file's own time
    reassign: bool = False
    skip_unknown: bool = False
    allow_rollback: bool = False
    replace_shipments: bool = False


SWITCHES = {
    "reassign": "let the file move orders to another customer or, without an email, to another date",
    "skip_unknown": "leave out orders that are not stored and that the file cannot create",
    "allow_rollback": "apply the file even where what is stored seems newer",
    "replace_shipments": "let the file's tracking numbers replace those from other sources too",
}
KEEP_CHOICES = ("first", "last")


def flag(option: str) -> str:
    """How the command line, and so every message, spells an option."""
    return "--status" if option == "statuses" else "--" + option.replace("_", "-")


def read_pair(text: str, choices: Sequence[str]) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.lower().rpartition("="))
    if not name or value not in choices:
        raise ValueError(f"Write NAME=VALUE, where VALUE is one of {', '.join(choices)}.")
    return name, value


class ImportRefused(Exception):
    """The file cannot be imported as it is. Nothing was written."""

    def __init__(self, cause: str, row: int | None = None) -> None:
        super().__init__(f"Row {row}: {cause}" if row else cause)


def quoted(text: str) -> str:
    """A cell as a message may show it: short, and with no control characters for the terminal."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
