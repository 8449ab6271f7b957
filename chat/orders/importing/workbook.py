"""Finds the table in an xlsx workbook."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

from chat.orders.importing import table
from chat.orders.importing.options import ImportRefused, quoted
from chat.orders.importing.table import Row, Table
from chat.orders.progress import REPORT_EVERY, Progress

MAX_UNPACKED_BYTES = 500_000_000
MAX_STRINGS_BYTES = 60_000_000  # shared strings are held in memory
MAX_OTHER_PART_BYTES = 10_000_000  # so are styles and the like, at many times their size
MAX_PACKING_RATIO = 100  # real workbooks reach about 20
MAX_PARTS = 1000
MAX_CELLS = 50_000_000


def is_workbook(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(4)
    except OSError as error:
        raise ImportRefused(f"Cannot read {path}: {error.strerror}.") from None
    if start == b"\xd0\xcf\x11\xe0":
        raise ImportRefused("This is an old xls workbook or has a password. Save it as plain xlsx or CSV.")
    return start == b"PK\x03\x04"


@contextmanager
def read_workbook(
    path: Path, sheet: str | None, is_header: Callable[[list[str]], bool], progress: Progress
) -> Iterator[Table]:
    # Unpacking is slow and the rows may be read several times, so they are set aside.
    with TemporaryFile("w+") as spool:
        try:
            _check_size(path)
            header, count = _unpack(path, sheet, is_header, spool, progress)
        except ImportRefused:
            raise
        except Exception as error:  # openpyxl has no error class of its own for a damaged file
            raise ImportRefused(
                f"This is not a readable xlsx workbook ({quoted(str(error))}). Save it again as xlsx or CSV."
            ) from error

        def rows() -> Iterator[Row]:
            position = 0
            for done in range(count):
                if not done % REPORT_EVERY:
                    progress("Reading", done / count)
                spool.seek(position)  # Another pass may have run in between.
                number, cells = json.loads(line := spool.readline())
                position += len(line)
                yield number, cells

        yield Table(header, rows)


def _check_size(path: Path) -> None:
    """A part never unpacks to more than the size that the archive states."""
    too_large = ImportRefused("The workbook unpacks to too much data. Split it, or save it as CSV.")
    with ZipFile(path) as archive:
        parts = archive.infolist()
        allowed = min(MAX_UNPACKED_BYTES, max(MAX_OTHER_PART_BYTES, MAX_PACKING_RATIO * path.stat().st_size))
        if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > allowed:
            raise too_large
        for part in parts:
            if part.file_size <= MAX_OTHER_PART_BYTES or "/media/" in part.filename:
                continue
            if "sharedstrings" in part.filename.lower():
                if part.file_size > MAX_STRINGS_BYTES:
                    raise too_large
            elif "/worksheets/" not in part.filename:
                raise too_large


def _unpack(
    path: Path, name: str | None, is_header: Callable[[list[str]], bool], spool: IO[str], progress: Progress
) -> tuple[list[str], int]:
    from chat.orders.importing.xlsx import (
        Book,
    )  # openpyxl is slow to import, and most processes never need it

    with path.open("rb") as file:
        (header_row, header), rows = _find_table(Book(file), name, is_header, progress)
        width, count = table.header_width(header, header_row), 0
        for number, cells in rows:
            if "".join(cells := cells[:width]).strip() and cells != header[:width]:
                spool.write(json.dumps([number, cells + [""] * (width - len(cells))]) + "\n")
                count += 1
    return header[:width], count


def _find_table(
    book: Any, name: str | None, is_header: Callable[[list[str]], bool], progress: Progress
) -> tuple[Row, Iterator[Row]]:
    titles = [sheet.title for sheet in book.sheets]
    if name and name not in titles:
        raise ImportRefused(f"--sheet {quoted(name)} is not one of {', '.join(map(quoted, titles))}.")
    found = {}
    for sheet in book.sheets:
        if sheet.title == name if name else sheet.is_visible:
            rows = _within_limits(book.rows(sheet, partial(progress, "Unpacking")))
            if header := next((row for row in islice(rows, table.HEADER_WITHIN) if is_header(row[1])), None):
                found[sheet.title] = header, rows
    if len(found) > 1:
        listed = " and ".join(map(quoted, found))
        raise ImportRefused(f"The sheets {listed} all hold orders. Choose one with --sheet NAME.")
    if not found:
        raise table.no_header()
    return found.popitem()[1]


def _within_limits(rows: Iterator[Row]) -> Iterator[Row]:
    seen = 0
    for count, row in enumerate(rows, 1):
        seen += len(row[1])
        if seen > MAX_CELLS or count > table.MAX_ROWS:
            raise ImportRefused(
                f"The sheet has over {table.MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it."
            )
        yield row
