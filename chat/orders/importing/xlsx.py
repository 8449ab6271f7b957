"""Streams an xlsx file's cells as text that can be read in only one way.

openpyxl reads the list of sheets and the styles. Its objects for each cell would take a minute for 100,000
orders, so cells and shared strings come straight from the XML parser.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import IO, Any, NamedTuple
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS
from openpyxl.xml.functions import fromstring

from chat.orders.importing.table import Row

MAX_ROW_BYTES = 2_000_000
_CHUNK = 65_536
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")

# Remarks on styles and extensions, none of which holds a value.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


class Sheet(NamedTuple):
    title: str
    is_visible: bool
    part: str


class Book:
    def __init__(self, file: IO[bytes]) -> None:
        reader: Any = ExcelReader(file, keep_links=False)
        reader.read_manifest()
        reader.read_workbook()
        self._archive, self._epoch = reader.archive, reader.wb.epoch
        self.sheets = [
            Sheet(sheet.name, sheet.state == "visible", link.target)
            for sheet, link in reader.parser.find_sheets()
            if link.Type.endswith("/worksheet")
        ]
        has_styles = ARC_STYLE in reader.valid_files
        self._styles: Any = has_styles and Stylesheet.from_tree(fromstring(self._archive.read(ARC_STYLE)))
        self._strings: list[str] = []
        if part := reader.package.find(SHARED_STRINGS):
            records = self._records(part.PartName[1:], "si", lambda done: None)
            self._strings = [_unescaped(cells[0]) if cells else "" for _, cells in records]

    def rows(self, sheet: Sheet, progress: Callable[[float], None]) -> Iterator[Row]:
        return self._records(sheet.part, "row", progress)

    def _records(self, part: str, record: str, progress: Callable[[float], None]) -> Iterator[Row]:
        """A sheet's rows, or the shared strings as rows of one cell."""
        parser = expat.ParserCreate()
        parser.buffer_text = True
        finished: list[Row] = []
        cells: list[str] = []
        text: list[str] = []
        cell: dict[str, str] = {}
        number, column, is_phonetic = 0, 0, False
        names: dict[str, str] = _LocalNames()
        spell = lru_cache(4096)(self._spell)

        def start(name: str, attributes: dict[str, str]) -> None:
            nonlocal cell, number, column, is_phonetic
            name = names[name]
            if name == "c":
                cell = attributes
                column = _column(cell["r"].rstrip("0123456789")) if "r" in cell else column + 1
            elif name == "v" or (name == "t" and not is_phonetic):
                parser.CharacterDataHandler = text.append
            elif name == record:
                number, column = int(attributes.get("r", number + 1)), 0
            elif name == "rPh":
                is_phonetic = True

        def end(name: str) -> None:
            nonlocal cells, is_phonetic
            name = names[name]
            if name == "v" or name == "t":
                parser.CharacterDataHandler = None
            elif name == "c":
                if text:
                    if len(cells) + 1 != column:
                        if len(cells) >= column:
                            raise ValueError(f"the cells of row {number} are out of order")
                        cells += [""] * (column - 1 - len(cells))
                    cells.append(spell("".join(text), cell.get("t", "n"), cell.get("s", "0")))
                    text.clear()
            elif name == record:
                finished.append((number, ["".join(text)] if text else cells))
                cells = []
                text.clear()
            elif name == "rPh":
                is_phonetic = False

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.StartDoctypeDeclHandler = _refuse_doctype
        size, since_record = self._archive.getinfo(part).file_size, 0
        with self._archive.open(part) as content:
            while chunk := content.read(_CHUNK):
                parser.Parse(chunk)
                since_record = 0 if finished else since_record + len(chunk)
                if since_record > MAX_ROW_BYTES:
                    raise ValueError(f"a row takes more than {MAX_ROW_BYTES:,} bytes")
                progress(content.tell() / size)
                yield from finished
                finished.clear()
        parser.Parse(b"", True)
        yield from finished

    def _spell(self, stored: str, kind: str, style: str) -> str:
        if kind == "s":
            return self._strings[int(stored)]
        if kind == "b":
            return str(stored == "1")
        if kind != "n":
            return _unescaped(stored)
        value = float(stored)
        if self._styles and int(style) in self._styles.date_formats and 1 <= value < 1e6:
            return str(from_excel(value, self._epoch))
        if abs(value) >= 1e15:
            return f"{value:.14E}"  # A spreadsheet keeps 15 digits, so a longer number has lost some.
        if value.is_integer():
            zeros = self._number_format(int(style))
            return str(int(value)).zfill(0 if zeros.strip("0") else len(zeros))
        # A fourth decimal keeps 1.234 from looking like a thousand.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{value:.15g}")

    def _number_format(self, style: int) -> str:
        if not self._styles or style >= len(self._styles.cellXfs.xf):
            return ""
        code = self._styles.cellXfs.xf[style].numFmtId
        return str(self._styles.custom_formats.get(code) or BUILTIN_FORMATS.get(code, ""))


class _LocalNames(dict[str, str]):
    """Some programs give every element a prefix."""

    def __missing__(self, name: str) -> str:
        return self.setdefault(name, name.rpartition(":")[2])


_column = cache(column_index_from_string)


def _unescaped(text: str) -> str:
    """Excel writes a carriage return as `_x000D_`."""
    return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text) if "_x" in text else text


def _refuse_doctype(*declaration: Any) -> None:
    raise ValueError("it declares XML entities, which could expand without end")
