"""Gathers rows into orders. Every format first puts its rows in the terms of our own."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from django.utils import timezone

from chat.orders.importing import cells
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.parsed import Item, Parcel, ParsedFile, ParsedOrder, identity

MAX_ORDERS = 250_000
MAX_LINES_PER_ORDER = 5000
ORDER_COLUMNS = ("email", "status", "placed_at", "eta", "currency", "total", "refunded")
ITEM_DETAILS = ("sku", "quantity", "unit_price", "fulfilment")

Rows = Iterable[tuple[int, dict[str, Any]]]


def assemble(
    rows: Rows,
    header: list[str],
    positions: Mapping[str, int],
    options: ImportOptions,
    *,
    format: str,
    lists_all_items: bool,
    number_column: str = "order_id",
) -> ParsedFile:
    orders: dict[str, ParsedOrder] = {}
    parcels: dict[tuple[str, str], int] = {}
    make_item = lru_cache(8192)(Item)  # Orders share one copy of an item that many of them have.
    now, newest, order = timezone.now(), None, None
    for row, values in rows:
        number = values.get("order_id", "")
        if order is None or number != order.number:
            if not number:
                raise ImportRefused(
                    f"{number_column} is blank. Fill it in on every row, or remove the row.", row
                )
            if (order := orders.get(key := identity(number))) is None:
                if len(orders) == MAX_ORDERS:
                    raise ImportRefused(f"The file has more than {MAX_ORDERS:,} orders. Split it.")
                order = orders[key] = ParsedOrder(number, row, lists_all_items=lists_all_items)
        _take_currency_signs(values, row)
        _add_details(order, values, row, options)
        _add_item(order, values, row, make_item)
        _add_parcels(order, values, row, options, parcels)
        if max(len(order.items), len(order.parcels)) > MAX_LINES_PER_ORDER:
            raise ImportRefused(f"order {number} has over {MAX_LINES_PER_ORDER:,} items or shipments.", row)
        for column in ("placed_at", "shipped_at", "cancelled_at"):
            if (moment := values.get(column)) and (newest is None or moment > newest) and moment <= now:
                newest = moment
    used = set(positions.values())
    ignored = [name.strip() for at, name in enumerate(header) if at not in used and name.strip()]
    has_emails = "email" in positions or "customer_email" in positions
    return ParsedFile(list(orders.values()), has_emails, ignored, format, newest)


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
        if value not in (earlier, "") and _replaces(order, column, earlier, value, row, options):
            setattr(order, column, value)
            order.source_status = word or order.source_status
        elif word and not order.source_status:
            order.source_status = word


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


def _add_item(order: ParsedOrder, values: dict[str, Any], row: int, make_item: Callable[..., Item]) -> None:
    if "item" in values:
        get = values.get
        order.items.append(
            make_item(
                values["item"], get("sku", ""), get("quantity"), get("unit_price"), get("fulfilment", "")
            )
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
