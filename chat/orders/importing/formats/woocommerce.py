"""WebToffee's WooCommerce export: one row per order, with each item packed into a cell of its own."""

import html
import re
import sys
from decimal import Decimal
from functools import lru_cache
from typing import Any

from chat.orders.importing import cells, numbers
from chat.orders.importing.assemble import Rows, assemble
from chat.orders.importing.columns import Columns, locate, typed_rows
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.parsed import ParsedFile, identity
from chat.orders.importing.table import Table

COLUMNS: Columns = {
    # Customers know the number. The id is WordPress's, and the same unless a plugin renumbers orders.
    "order_id": ("order", ("order_number", "order_id")),
    "email": ("email", ("billing_email",)),
    "customer_email": ("email", ("customer_email",)),
    "status": ("status", ("status", "order_status")),
    "placed_at": ("time", ("order_date",)),
    "currency": ("currency", ("order_currency",)),
    "total": ("money", ("order_total",)),
    "refunded": ("money", ("refunded_amount", "refunded_total")),
}

_ITEM_COLUMN = re.compile(r"lineitem\d+")
# A bar in a product's name parts nothing.
_NEXT_FIELD = re.compile(r"\|(?=[a-z_]+:)", re.IGNORECASE)


def recognises(header: list[str]) -> bool:
    names = set(map(cells.keyword, header))
    telling = "lineitem1" in names or {"billingemail", "ordercurrency"} <= names
    return telling and bool(names & {"ordernumber", "orderid"})


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    packed = [key for key in map(cells.keyword, table.header) if _ITEM_COLUMN.fullmatch(key)]
    packed.sort(key=lambda key: (len(key), key))
    columns = {**COLUMNS, **{key: ("raw", (key,)) for key in packed}}
    positions = locate(table.header, columns, own_names=False)
    rows = _row_per_item(typed_rows(table, positions, columns, options), packed)
    file = assemble(
        rows,
        table.header,
        positions,
        options,
        format="WooCommerce",
        lists_all_items=True,
        number_column="order_number",
    )
    file.knows_delivery = False
    return file


def _row_per_item(rows: Rows, packed: list[str]) -> Rows:
    seen: dict[str, int] = {}
    for row, values in rows:
        number = values.get("order_id", "")
        if "customer_email" in values:
            values.setdefault("email", values["customer_email"])
        items = []
        for column in filter(values.__contains__, packed):
            try:
                items.append(_item(values[column]))
            except ValueError as error:
                raise ImportRefused(f"line_item_{column[8:]} {quoted(values[column])} {error}", row) from None
        # Overlapping exports, pasted together, must not double the items.
        key, content = identity(number), hash(tuple(values.get(column) for column in packed))
        if number and key in seen:
            if seen[key] != content:
                raise ImportRefused(f"order {number} is above too, with other items. Remove one row.", row)
            items = []
        seen[key] = content
        yield row, values | (items[0] if items else {})
        for item in items[1:]:
            yield row, {"order_id": number, **item}


@lru_cache(maxsize=1024)
def _item(cell: str) -> dict[str, Any]:
    fields: dict[str, str] = {}
    for part in _NEXT_FIELD.split(cell):
        name, _, value = part.partition(":")
        fields.setdefault(name.strip().lower(), value)
    if not (name := cells.text(html.unescape(fields.get("name", "")), 500)):
        raise ValueError("does not name an item. It should read name:…|quantity:…|total:….")
    # One copy of each product's name, however many orders have it.
    item: dict[str, Any] = {"item": sys.intern(name), "sku": cells.text(fields.get("sku", ""), 100)}
    item["quantity"] = quantity = numbers.quantity(_number(fields.get("quantity", "")))
    if quantity and (total := numbers.amount(_number(fields.get("total", "")))) is not None:
        item["unit_price"] = (numbers.amount(total / quantity), "")
    return item


def _number(text: str) -> Decimal | None:
    """The plugin writes a point, and no spreadsheet reaches inside the cell to change it."""
    readings = numbers.readings(text)
    return readings.get("point", readings.get("comma"))
