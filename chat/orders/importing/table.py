"""Finds the table in a CSV file. Knows nothing about orders."""

import csv
import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from chat.orders.importing.options import ImportRefused, quoted
from chat.orders.progress import REPORT_EVERY, Progress, silent

MAX_BYTES = 200_000_000
MAX_ROWS = 1_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 1000
HEADER_WITHIN = 50

_UNDECODED = re.compile("[\udc80-\udcff]")

Row = tuple[int, list[str]]  # the number that a spreadsheet shows, and one cell per column


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: Callable[[], Iterator[Row]]  # starts afresh at each call, so that no file is held in memory


def check_file(path: Path) -> None:
    if not path.is_file():
        raise ImportRefused(f"There is no file at {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise ImportRefused(f"The file is larger than {MAX_BYTES // 1_000_000} MB. Split it.")


def read_csv(path: Path, encoding: str, is_header: Callable[[list[str]], bool], progress: Progress) -> Table:
    for skipped, line in enumerate(islice(_lines(path, encoding), HEADER_WITHIN)):
        for separator in ",;\t|":
            header = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))
            if is_header(header):
                return _table(path, encoding, separator, skipped, header, progress)
    raise no_header()


def no_header() -> ImportRefused:
    return ImportRefused(
        f"No header of a known format in the first {HEADER_WITHIN} rows. "
        "An order file has the columns order_id, email and status, or is an export of Shopify or WooCommerce."
    )


def header_width(header: list[str], row: int) -> int:
    if len(header) > MAX_COLUMNS:
        raise ImportRefused(f"the header has more than {MAX_COLUMNS:,} columns.", row)
    return max(position for position, name in enumerate(header, 1) if name.strip())


def _table(
    path: Path, encoding: str, separator: str, skipped: int, header: list[str], progress: Progress
) -> Table:
    width = header_width(header, skipped + 1)

    def rows() -> Iterator[Row]:
        line_ends: deque[str] = deque(maxlen=1)

        def lines() -> Iterator[str]:
            for line in islice(_lines(path, encoding, progress), skipped + 1, None):
                line_ends.append(line[-1])
                yield line

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        number, usual = skipped + 1, 0
        try:
            for number, cells in enumerate(reader, skipped + 2):
                if not "".join(cells).strip() or cells == header:
                    continue
                # A stray separator shifts cells to the right, even if it pushes only a blank off the end.
                usual = usual or len(cells)
                uneven = len(cells) != usual and max(len(cells), usual) > len(header)
                if uneven or "".join(cells[width:]).strip():
                    raise ImportRefused(
                        f"{len(cells)} cells do not line up with the {width} columns or the rows above. "
                        f"Put quotes around any value that contains {quoted(separator)}.",
                        number,
                    )
                if len(cells) < min(usual, width) and line_ends[0] != "\n":
                    raise ImportRefused("the file stops in the middle of a row. Export it again.", number)
                yield number, cells + [""] * (width - len(cells))
        except csv.Error as error:
            raise ImportRefused(
                f"a quote is left open or misplaced, or a cell is too long ({error}).", number + 1
            ) from None

    return Table(header[:width], rows)


def _lines(path: Path, encoding: str, progress: Progress = silent) -> Iterator[str]:
    number = 0
    try:
        size = path.stat().st_size
        with path.open(encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(MAX_LINE_LENGTH + 1):
                number += 1
                if not number % REPORT_EVERY:
                    progress("Reading", os.lseek(file.fileno(), 0, os.SEEK_CUR) / size)
                if number > MAX_ROWS:
                    raise ImportRefused(f"The file has more than {MAX_ROWS:,} lines. Split it.")
                if len(line) > MAX_LINE_LENGTH:
                    raise ImportRefused(f"the line is longer than {MAX_LINE_LENGTH:,} characters.", number)
                if (not line.isascii() and _UNDECODED.search(line)) or (number == 1 and "\0" in line):
                    raise _wrong_encoding(encoding, number)
                yield line
    except UnicodeError:
        raise _wrong_encoding(encoding, number + 1) from None
    except LookupError:
        raise ImportRefused(f"--encoding {quoted(encoding)} is not a known text encoding.") from None
    except OSError as error:
        raise ImportRefused(f"Cannot read {path}: {error.strerror}.") from None


def _wrong_encoding(encoding: str, row: int) -> ImportRefused:
    return ImportRefused(
        f"this is not {encoding.removesuffix('-sig').upper()} text. Save the file as CSV UTF-8, or name its "
        "encoding: --encoding cp1252 for Western Windows, --encoding utf-16 for Excel's Unicode Text.",
        row,
    )
