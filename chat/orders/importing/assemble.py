"""Gathers rows into orders. Every format first puts its rows in the terms of our own."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from django.utils import timezone

from chat.orders.importing import cells
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.parsed import ParsedFile
from chat.orders.writer.lines import fold_untracked
from chat.orders.writer.statement import Item, Parcel, Statement, identity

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
    also_gives: Iterable[str] = (),
    number_column: str = "order_id",
) -> ParsedFile:
    """`also_gives` names the columns of our own format that the file has in another shape."""
    columns = frozenset({*positions, *also_gives})
    # Who ordered, and when, is never taken back. A file without statuses may name only some of the items.
    covers = columns - {"email", "placed_at"} | ({"items"} if "status" in columns else set())
    without_items = covers - {"items"}
    orders: dict[str, Statement] = {}
    parcels: dict[tuple[str, str], int] = {}
    make_item = lru_cache(8192)(Item)  # Orders share one copy of an item that many of them have.
    now, order = timezone.now(), None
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
                order = orders[key] = Statement(number, now, covers=covers, row=row)
        _take_currency_signs(values, row)
        _add_details(order, values, row, options)
        _add_item(order, values, row, make_item)
        if "item" not in values and "tracking_number" not in values:
            order.covers = without_items  # The blank may stand for an item that is stored.
        _add_parcels(order, values, row, options, parcels)
        if max(len(order.items), len(order.parcels)) > MAX_LINES_PER_ORDER:
            raise ImportRefused(f"order {number} has over {MAX_LINES_PER_ORDER:,} items or shipments.", row)
    for order in orders.values():
        if "status" in columns and not order.has_status:
            order.covers = frozenset()  # Such rows only add to an order.
        if len(order.parcels) > 1:
            order.parcels = fold_untracked(order.parcels)
    used = set(positions.values())
    ignored = [name.strip() for at, name in enumerate(header) if at not in used and name.strip()]
    return ParsedFile(list(orders.values()), columns, ignored, format)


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


def _add_details(order: Statement, values: dict[str, Any], row: int, options: ImportOptions) -> None:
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


def _replaces(order: Statement, column: str, old: Any, new: Any, row: int, options: ImportOptions) -> bool:
    if old in (None, ""):
        return True
    if column not in options.keep:
        raise ImportRefused(
            f"order {order.number} has {column} {quoted(str(new))} here, but {quoted(str(old))} above (it "
            f"starts on row {order.row}). Correct one, or add --keep {column}=first or --keep {column}=last.",
            row,
        )
    return options.keep[column] == "last"


def _add_item(order: Statement, values: dict[str, Any], row: int, make_item: Callable[..., Item]) -> None:
    if "item" in values:
        get = values.get
        order.items.append(
            make_item(
                values["item"], get("sku", ""), get("quantity"), get("unit_price"), get("fulfilment", "")
            )
        )
    elif detail := next((column for column in ITEM_DETAILS if column in values), None):
        raise ImportRefused(f"item is blank, but {detail} is not. Name the item.", row)


def _add_parcels(
    order: Statement,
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
