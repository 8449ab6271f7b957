"""Turns a table's rows into typed values, given which column holds which kind of value."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

from chat.orders.importing import cells, dates, numbers
from chat.orders.importing.convention import Convention
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.table import Table

# Each column's kind of value, and the names that a header may give it.
Columns = Mapping[str, tuple[str, tuple[str, ...]]]

_TOTALS = {"total", "totals", "grand total", "sum"}


def locate(header: list[str], columns: Columns, *, own_names: bool = True) -> dict[str, int]:
    """The position of each column that the header has, under its own name or else another one."""
    keys = [cells.keyword(name) for name in header]
    positions = {}
    for column, (_, others) in columns.items():
        names = (column, *others) if own_names else others
        if key := next((key for key in map(cells.keyword, names) if key in keys), None):
            if keys.count(key) > 1:
                raise ImportRefused(f"The header has the column {names[0]} twice. Remove or rename one.")
            positions[column] = keys.index(key)
    return positions


def typed_rows(
    table: Table,
    positions: Mapping[str, int],
    columns: Columns,
    options: ImportOptions,
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number and the values of its cells that are not blank."""
    kinds = {column: kind for column, (kind, _) in columns.items()}

    def places(*wanted: str) -> list[int]:
        return [position for column, position in positions.items() if kinds[column] in wanted]

    # The word stands first or under the order numbers, which may have been added up with the rest.
    captions, facts = {0, positions["order_id"]} - set(places("name", "label")), places("email", "status")

    def is_totals(row: list[str]) -> bool:
        for position in captions:
            if row[position].lower().strip(": ") in _TOTALS:
                return not any(row[at].strip() for at in facts if at != position)
        return False

    def cells_of(*wanted: str) -> Iterator[str]:
        where = places(*wanted)
        return (row[position] for _, row in table.rows() for position in where)

    number = Convention(numbers.readings, "--decimal", options.decimal, partial(cells_of, "money", "count"))
    moment = Convention(dates.readings, "--date-order", options.date_order, partial(cells_of, "time", "day"))
    own_words = {cells.keyword(word): status for word, status in options.statuses.items()}

    def money(cell: str) -> Any:
        amount = numbers.amount(number.read(cell))
        return None if amount is None else (amount, numbers.split_sign(cell)[1])

    readers: dict[str, Callable[[str], Any]] = {
        "order": partial(cells.identifier, limit=64, own_marks="."),  # Some shops count 26.001, 26.002.
        "email": cells.email,
        "status": partial(cells.status, own_words=own_words),
        "currency": cells.currency,
        "tracking": cells.tracking_numbers,
        "name": partial(cells.text, limit=500),
        "label": partial(cells.text, limit=100),
        "word": lambda cell: cells.text(cell.lower(), 40),
        "money": money,
        "count": lambda cell: numbers.quantity(number.read(cell)),
        "time": lambda cell: dates.aware(moment.read(cell)),
        "day": lambda cell: (read := moment.read(cell)) and read.date(),
    }
    # Cells repeat a great deal. Remembering them saves the time to read one and the memory for its value.
    remembering = {kind: lru_cache(4096)(reader) for kind, reader in readers.items()}
    remembering["raw"] = lru_cache(0)(lambda cell: cell.strip() if len(cell) > 20 else cells.text(cell))
    wanted = [(name, at, remembering[kinds[name]]) for name, at in positions.items()]
    for row, raw in table.rows():
        if is_totals(raw):
            continue
        values = {}
        for name, position, read_cell in wanted:
            if cell := raw[position]:
                try:
                    if len(cell) > cells.MAX_CELL_LENGTH and kinds[name] != "raw":
                        raise ValueError(f"is longer than {cells.MAX_CELL_LENGTH:,} characters.")
                    value = read_cell(cell)
                except ValueError as error:
                    raise ImportRefused(
                        f"{cells.text(table.header[position])} {quoted(cell)} {error}", row
                    ) from None
                if value or value == 0:
                    values[name] = value
        yield row, values
