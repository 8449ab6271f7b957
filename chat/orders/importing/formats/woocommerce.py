"""WebToffee's WooCommerce export: a row per order with each item packed into a cell, or a row per item."""

import html
import json
import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from chat.orders.importing import cells, dates, numbers
from chat.orders.importing.assemble import Rows, assemble
from chat.orders.importing.columns import Columns, locate, typed_rows
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.parsed import ParsedFile, cannot_see_delivery
from chat.orders.importing.table import Table
from chat.orders.writer.statement import PARCEL_FIELDS, identity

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
    "refunds": ("raw", ("refund_items",)),
    "shipments": ("raw", ("meta:_wc_shipment_tracking_items",)),
}
# The layout with a row per item.
ITEM_COLUMNS: Columns = {
    "item": ("name", ("item_name",)),
    "sku": ("label", ("item_sku",)),
    "quantity": ("count", ("item_quantity",)),
    "item_total": ("money", ("item_total",)),
}
# The columns of our own format that these stand for.
_GIVES = {"customer_email": ["email"], "refunds": ["refunded"], "shipments": PARCEL_FIELDS}

_ITEM_COLUMN = re.compile(r"lineitem\d+")
# A bar in a product's name parts nothing.
_NEXT_FIELD = re.compile(r"\|(?=[a-z_]+:)", re.IGNORECASE)
# A refund's reason is free text, so only the date before it shows where the next refund starts.
_REFUND = re.compile(r"(?:^|\|date:[^|;]*;)\s*amount:([^|;]*)")


def recognises(header: list[str]) -> bool:
    names = set(map(cells.keyword, header))
    telling = "lineitem1" in names or (
        "billingemail" in names and bool(names & {"ordercurrency", "itemname"})
    )
    return telling and bool(names & {"ordernumber", "orderid"})


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    packed = [key for key in map(cells.keyword, table.header) if _ITEM_COLUMN.fullmatch(key)]
    packed.sort(key=lambda key: (len(key), key))
    columns = {**COLUMNS, **{key: ("raw", (key,)) for key in packed}}
    if "item" in locate(table.header, ITEM_COLUMNS, own_names=False) and not packed:
        columns |= ITEM_COLUMNS
    positions = locate(table.header, columns, own_names=False)
    rows = _in_our_terms(typed_rows(table, positions, columns, options), packed)
    file = assemble(
        rows,
        table.header,
        positions,
        options,
        format="WooCommerce",
        also_gives=[name for column in positions for name in _GIVES.get(column, ())],
        number_column="order_number",
    )
    file.is_blind_to = cannot_see_delivery
    return file


def _in_our_terms(rows: Rows, packed: list[str]) -> Rows:
    seen: dict[str, int] = {}
    for row, values in rows:
        number = values.get("order_id", "")
        if "customer_email" in values:
            values.setdefault("email", values["customer_email"])
        if "refunds" in values:
            values.setdefault("refunded", (_unpack(_refunded, "refund_items", values["refunds"], row), ""))
        if "item" in values:
            values["item"] = sys.intern(html.unescape(values["item"]))
            if values.get("quantity") and "item_total" in values:
                total, sign = values["item_total"]
                values["unit_price"] = (numbers.amount(total / values["quantity"]), sign)
        items = [_unpack(_item, f"line_item_{key[8:]}", values[key], row) for key in packed if key in values]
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
        if "shipments" in values:
            for parcel in _unpack(_parcels, "meta:_wc_shipment_tracking_items", values["shipments"], row):
                yield row, {"order_id": number, **parcel}


def _unpack(read: Callable[[str], Any], column: str, cell: str, row: int) -> Any:
    try:
        return read(cell)
    except ValueError as error:
        raise ImportRefused(f"{column} {quoted(cell)} {error}", row) from None


def _refunded(cell: str) -> Decimal | None:
    amounts = [_number(text) for text in _REFUND.findall(cell)]
    if not amounts or None in amounts:
        raise ValueError("does not give an amount. It should read amount:…|reason:…|date:….")
    return numbers.amount(sum((abs(amount) for amount in amounts if amount), Decimal()))


def _parcels(cell: str) -> list[dict[str, Any]]:
    try:
        listed = json.loads(cell)
        # PHP writes a list from which an entry was removed as an object.
        entries = list(listed.values() if isinstance(listed, dict) else listed)
        fields = [{name: str(value or "") for name, value in entry.items()} for entry in entries]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ValueError("is not a JSON list of shipments. Export it again, or remove the column.") from None
    return [
        {
            "carrier": cells.text(
                one.get("custom_tracking_provider") or one.get("tracking_provider", ""), 100
            ),
            "tracking_number": cells.tracking_numbers(one.get("tracking_number", "")),
            "shipped_at": _shipped_at(one.get("date_shipped", "")),
        }
        for one in fields
    ]


def _shipped_at(text: str) -> datetime | None:
    if not re.fullmatch(r"\d{9,10}", text):
        return dates.aware(dates.readings(text).get("ymd"))
    moment = datetime.fromtimestamp(int(text), UTC)
    # A day is stored as its midnight in UTC, which further west would show as the day before.
    return moment if int(text) % 86400 else dates.aware(moment.replace(tzinfo=None))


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
