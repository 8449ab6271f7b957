"""WooCommerce's Analytics report, recognised only to say why it will not do."""

from chat.orders.importing import cells
from chat.orders.importing.options import ImportOptions, ImportRefused
from chat.orders.importing.parsed import ParsedFile
from chat.orders.importing.table import Table


def recognises(header: list[str]) -> bool:
    names = set(map(cells.keyword, header))
    return {"date", "order", "status", "customer"} <= names and not any("email" in name for name in names)


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    raise ImportRefused(
        "This is WooCommerce's Analytics report. It has no email addresses, so it cannot show who owns an "
        "order. Export the orders with WebToffee's order export plugin instead."
    )
