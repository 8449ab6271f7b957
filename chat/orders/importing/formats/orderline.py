"""Our own format: one row per item, with the order's details on any or all of its rows."""

from typing import Any

from chat.orders.importing import cells
from chat.orders.importing.columns import locate, typed_rows
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.parsed import Item, Parcel, ParsedFile, ParsedOrder, identity
from chat.orders.importing.table import Table

MAX_LINES_PER_ORDER = 5000

# Each column's kind of value, and its other names.
COLUMNS: dict[str, tuple[str, tuple[str, ...]]] = {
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
ORDER_COLUMNS = ("email", "status", "placed_at", "eta", "currency", "total", "refunded")
ITEM_DETAILS = ("sku", "quantity", "unit_price", "fulfilment")
_NAMES = {column: others for column, (_, others) in COLUMNS.items()}
_KINDS = {column: kind for column, (kind, _) in COLUMNS.items()}


def recognises(header: list[str]) -> bool:
    found = locate(header, _NAMES)
    # WooCommerce's export has an order_id too, but not the one that its customers know.
    return "order_id" in found and len(found) > 1 and "lineitem1" not in map(cells.keyword, header)


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    positions = locate(table.header, _NAMES)
    if "item" not in positions:
        positions = {column: at for column, at in positions.items() if column not in ITEM_DETAILS}
    orders: dict[str, ParsedOrder] = {}
    parcels: dict[tuple[str, str], int] = {}
    for row, values in typed_rows(table, positions, _KINDS, options):
        number = values.get("order_id", "")
        if number.lower().rstrip(":") in ("total", "totals", "grand total", "sum") and "status" not in values:
            continue
        if not number:
            raise ImportRefused("order_id is blank. Fill it in on every row, or remove the row.", row)
        if (key := identity(number)) not in orders:
            # A file without statuses, such as a packing list, may name only some of the items.
            orders[key] = ParsedOrder(number, row, lists_all_items="status" in positions)
        order = orders[key]
        _take_currency_signs(values, row)
        _add_details(order, values, row, options)
        _add_item(order, values, row)
        _add_parcels(order, values, row, options, parcels)
        if max(len(order.items), len(order.parcels)) > MAX_LINES_PER_ORDER:
            raise ImportRefused(f"order {number} has over {MAX_LINES_PER_ORDER:,} items or shipments.", row)
    used = set(positions.values())
    ignored = [name.strip() for at, name in enumerate(table.header) if at not in used and name.strip()]
    return ParsedFile(list(orders.values()), "email" in positions, ignored)


def _take_currency_signs(values: dict[str, Any], row: int) -> None:
    for column in ("total", "refunded", "unit_price"):
        if column not in values:
            continue
        values[column], sign = values[column]
        if not sign:
            continue
        code = cells.currency_code(sign)
        stated = values.setdefault("currency", code) if code else values.get("currency")
        if stated != code if code else stated in ("EUR", "GBP"):
            raise ImportRefused(f"{column} is in {sign}, but the currency is {stated}. Correct one.", row)


def _add_details(order: ParsedOrder, values: dict[str, Any], row: int, options: ImportOptions) -> None:
    for column in ORDER_COLUMNS:
        if column not in values:
            continue
        value, word = values[column] if column == "status" else (values[column], "")
        earlier = getattr(order, column)
        if value != earlier and _replaces(order, column, earlier, value, row, options):
            setattr(order, column, value)
            order.source_status = word or order.source_status


def _replaces(order: ParsedOrder, column: str, old: Any, new: Any, row: int, options: ImportOptions) -> bool:
    if old in (None, ""):
        return True
    if column not in options.keep:
        raise ImportRefused(
            f"order {order.number} has {column} {quoted(str(new))} here, but {quoted(str(old))} above (it "
            f"starts on row {order.row}). Correct one, or add --keep {column}=first or --keep {column}=last.",
            row,
        )
    return options.keep[column] == "last"


def _add_item(order: ParsedOrder, values: dict[str, Any], row: int) -> None:
    if "item" in values:
        get = values.get
        order.items.append(
            Item(values["item"], get("sku", ""), get("quantity"), get("unit_price"), get("fulfilment", ""))
        )
    elif detail := next((column for column in ITEM_DETAILS if column in values), None):
        raise ImportRefused(f"item is blank, but {detail} is not. Name the item.", row)
    elif "tracking_number" not in values:
        order.lists_all_items = False  # The blank may stand for an item that is stored.


def _add_parcels(
    order: ParsedOrder,
    values: dict[str, Any],
    row: int,
    options: ImportOptions,
    places: dict[tuple[str, str], int],
) -> None:
    carrier, shipped_at = values.get("carrier", ""), values.get("shipped_at")
    for tracking_number in values.get("tracking_number") or ([""] if carrier or shipped_at else []):
        parcel = Parcel(carrier, tracking_number, shipped_at)
        at = places.setdefault((order.number, parcel.key or carrier.lower()), len(order.parcels))
        if at == len(order.parcels):
            order.parcels.append(parcel)
            continue
        for column in ("carrier", "shipped_at"):
            old, new = getattr(order.parcels[at], column), getattr(parcel, column)
            if (
                new
                and str(new).lower() != str(old).lower()
                and _replaces(order, column, old, new, row, options)
            ):
                order.parcels[at] = order.parcels[at]._replace(**{column: new})
