"""Our own format: one row per item, with the order's details on any or all of its rows."""

from chat.orders.importing.assemble import ITEM_DETAILS, assemble
from chat.orders.importing.columns import Columns, locate, typed_rows
from chat.orders.importing.options import ImportOptions
from chat.orders.importing.parsed import ParsedFile
from chat.orders.importing.table import Table

# Each column's kind of value, and its other names.
COLUMNS: Columns = {
    "order_id": ("order", ("order_number", "order_no")),
    "email": ("email", ("customer_email", "email_address")),
    "status": ("status", ("order_status",)),
    "placed_at": ("time", ("order_date",)),
    "eta": ("day", ("estimated_delivery",)),
    "currency": ("currency", ()),
    "total": ("money", ("order_total",)),
    "refunded": ("money", ("refunded_amount",)),
    "carrier": ("label", ()),
    "tracking_number": ("tracking", ("tracking", "tracking_no")),
    "shipped_at": ("time", ()),
    "item": ("name", ("item_name", "product", "product_name")),
    "sku": ("label", ()),
    "quantity": ("count", ("qty",)),
    "unit_price": ("money", ()),
    "fulfilment": ("word", ("fulfillment",)),
}


def recognises(header: list[str]) -> bool:
    found = locate(header, COLUMNS)
    return "order_id" in found and len(found) > 1


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    positions = locate(table.header, COLUMNS)
    if "item" not in positions:
        positions = {column: at for column, at in positions.items() if column not in ITEM_DETAILS}
    rows = typed_rows(table, positions, COLUMNS, options)
    return assemble(rows, table.header, positions, options, format="Orderline")
