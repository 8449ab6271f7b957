"""Shopify's order export: one row per item, with statuses and totals on an order's first row."""

from functools import partial
from typing import Any

from chat.orders.importing import cells
from chat.orders.importing.assemble import ITEM_DETAILS, Rows, assemble
from chat.orders.importing.columns import Columns, locate, typed_rows
from chat.orders.importing.options import ImportOptions, ImportRefused, quoted
from chat.orders.importing.parsed import ParsedFile, cannot_see_delivery
from chat.orders.importing.table import Table
from chat.orders.writer import Statement

# Only Shopify's own names count: its other columns must not be taken for ours.
COLUMNS: Columns = {
    "order_id": ("order", ("Name",)),
    "email": ("email", ("Email",)),
    "payment": ("word", ("Financial Status",)),
    "shipping": ("word", ("Fulfillment Status", "Fulfilment Status")),
    "placed_at": ("time", ("Created at",)),
    "shipped_at": ("time", ("Fulfilled at",)),
    "cancelled_at": ("time", ("Cancelled at", "Canceled at")),
    "currency": ("currency", ("Currency",)),
    "total": ("money", ("Total",)),
    "refunded": ("money", ("Refunded Amount",)),
    "item": ("name", ("Lineitem name",)),
    "sku": ("label", ("Lineitem sku",)),
    "quantity": ("count", ("Lineitem quantity",)),
    "unit_price": ("money", ("Lineitem price",)),
    "fulfilment": ("word", ("Lineitem fulfillment status",)),
}

# Blank where the word leaves the status to the other column.
_PAYMENT = dict.fromkeys(("", "paid", "authorized", "partiallypaid", "partiallyrefunded"), "") | {
    "pending": "pending",
    "unpaid": "pending",
    "due": "pending",
    "expired": "failed",
    "voided": "cancelled",
    "refunded": "refunded",
}
_SHIPPING = dict.fromkeys(("", "unfulfilled", "pending", "scheduled", "inprogress"), "") | {
    "fulfilled": "shipped",
    "partial": "partially_shipped",
    "partiallyfulfilled": "partially_shipped",
    "onhold": "on_hold",
    "restocked": "cancelled",
}


def recognises(header: list[str]) -> bool:
    names = set(map(cells.keyword, header))
    telling = {"financialstatus", "fulfillmentstatus", "lineitemname"}
    return "name" in names and bool(names & telling) and not {"orderid", "status"} <= names


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    positions = locate(table.header, COLUMNS, own_names=False)
    if "item" not in positions:
        positions = {column: at for column, at in positions.items() if column not in ITEM_DETAILS}
    rows = _with_status(typed_rows(table, positions, COLUMNS, options), "shipping" in positions, options)
    derived = ["status"] if positions.keys() & {"payment", "shipping"} else []
    file = assemble(
        rows, table.header, positions, options, format="Shopify", also_gives=derived, number_column="Name"
    )
    file.is_blind_to = partial(_is_blind_to, file.columns)
    return file


def _is_blind_to(columns: frozenset[str], said: Statement, status: str, words: str) -> bool:
    """Whether a column that the file lacks could give the stored status, and outrank what the file says."""
    if status == "cancelled" and words.startswith("cancelled, ") and "cancelled_at" not in columns:
        return True
    if said.status in ("cancelled", "refunded"):
        return False
    if "payment" not in columns:
        unpaid = status in ("pending", "failed") and said.status == "processing"
        if unpaid or status == "refunded" or "voided" in words:
            return True
    if "shipping" not in columns and said.status != "shipped":
        paid = status == "processing" and not said.status
        if paid or status in ("on_hold", "partially_shipped", "shipped", "delivered") or "restocked" in words:
            return True
    return cannot_see_delivery(said, status, words)


def _with_status(rows: Rows, tells_shipping: bool, options: ImportOptions) -> Rows:
    own_words = {cells.keyword(word): status for word, status in options.statuses.items()}
    known: dict[tuple[Any, ...], tuple[str, str]] = {}
    for row, values in rows:
        facts = (
            values.get("payment", ""),
            values.get("shipping", ""),
            "cancelled_at" in values,
            "shipped_at" in values,
        )
        if facts[0] or facts[1] or (facts[2] and "total" in values):
            if facts not in known:
                try:
                    known[facts] = _status(*facts, tells_shipping, own_words)
                except ValueError as error:
                    raise ImportRefused(str(error), row) from None
            values["status"] = known[facts]
        yield row, values


def _status(
    payment: str, shipping: str, cancelled: bool, sent: bool, tells_shipping: bool, own_words: dict[str, str]
) -> tuple[str, str]:
    def meaning(column: str, word: str, meanings: dict[str, str]) -> str:
        key = cells.keyword(word)
        if (found := own_words.get(key, meanings.get(key))) is None:
            raise ValueError(f"{column} {quoted(word)} {cells.UNKNOWN_STATUS}")
        return found

    by_payment = meaning("Financial Status", payment, _PAYMENT)
    by_shipping = meaning("Fulfillment Status", shipping, _SHIPPING)
    words = ", ".join(filter(None, ("cancelled" if cancelled else "", payment, shipping)))
    if cancelled:
        return "cancelled", words
    if by_payment in ("cancelled", "refunded"):
        return by_payment, words
    if tells_shipping:
        return by_shipping or by_payment or "processing", words
    # "Paid" alone does not say whether the order has left.
    return "shipped" if sent else by_payment, words
