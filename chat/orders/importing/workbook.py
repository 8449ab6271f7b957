"""Finds the table in an xlsx workbook, and spells its typed cells so that they can be read in only one way."""

import json
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZipFile

from chat.orders.importing import table
from chat.orders.importing.options import ImportRefused, quoted
from chat.orders.importing.progress import REPORT_EVERY, Progress
from chat.orders.importing.table import Row, Table

MAX_UNPACKED_BYTES = 500_000_000
MAX_STRINGS_BYTES = 60_000_000  # shared strings are held in memory
MAX_OTHER_PART_BYTES = 10_000_000  # so are styles and the like, at many times their size
MAX_PACKING_RATIO = 100  # real workbooks reach about 20
MAX_PARTS = 1000
MAX_CELLS = 50_000_000

_CHUNK = 2_000_000

# Remarks on styles and extensions, none of which holds a value.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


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
                continue
            if "/worksheets/" not in part.filename:
                raise too_large
            with archive.open(part) as content:
                # A sheet is read a row at a time, so no row may be huge.
                while len(chunk := content.read(_CHUNK)) == _CHUNK:
                    if b"row>" not in chunk and b"<row " not in chunk:
                        raise too_large


def _unpack(
    path: Path, name: str | None, is_header: Callable[[list[str]], bool], spool: IO[str], progress: Progress
) -> tuple[list[str], int]:
    from openpyxl import load_workbook  # slow to import, and most processes never need it

    # Given a path, openpyxl would insist on the extension.
    with (
        path.open("rb") as file,
        closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book,
    ):
        heights = {sheet.title: sheet.max_row for sheet in book.worksheets}
        title, header_row, header, rows = _find_table(book, name, is_header)
        width, count = table.header_width(header, header_row), 0
        for number, cells in rows:
            if not number % REPORT_EVERY:
                progress("Unpacking", min(1, number / (heights[title] or table.MAX_ROWS)))
            if "".join(cells[:width]).strip() and cells[:width] != header[:width]:
                spool.write(json.dumps([number, cells[:width] + [""] * (width - len(cells))]) + "\n")
                count += 1
    return header[:width], count


def _find_table(
    book: Any, name: str | None, is_header: Callable[[list[str]], bool]
) -> tuple[str, int, list[str], Iterator[Row]]:
    if name and name not in book.sheetnames:
        raise ImportRefused(
            f"--sheet {quoted(name)} is not one of {', '.join(map(quoted, book.sheetnames))}."
        )
    found = []
    for sheet in book.worksheets:
        if sheet.title == name if name else sheet.sheet_state == "visible":
            rows = _rows(sheet)
            if header := next((row for row in islice(rows, table.HEADER_WITHIN) if is_header(row[1])), None):
                found.append((sheet.title, *header, rows))
    if len(found) > 1:
        titles = " and ".join(quoted(title) for title, *_ in found)
        raise ImportRefused(f"The sheets {titles} all hold orders. Choose one with --sheet NAME.")
    if not found:
        raise table.no_header()
    return found[0]


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state them wrongly, which would cut rows off.
    seen = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        seen += len(cells)
        if seen > MAX_CELLS or number > table.MAX_ROWS:
            raise ImportRefused(
                f"The sheet has over {table.MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it."
            )
        spelled = [_spell(cell) for cell in cells]
        while spelled and not spelled[-1]:
            spelled.pop()
        yield number, spelled


def _spell(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) >= 1e15:
        return f"{value:.14E}"  # A spreadsheet keeps 15 digits, so a longer number has lost some.
    if value == int(value):
        zeros = cell.number_format
        return str(int(value)).zfill(0 if zeros.strip("0") else len(zeros))
    # A fourth decimal keeps 1.234 from looking like a thousand.
    return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{value:.15g}")
