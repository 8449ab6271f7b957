"""A format is a module with `recognises(header)` and `parse(table, options)`. The first match wins."""

from chat.orders.importing.formats import orderline, shopify, woocommerce, woocommerce_report
from chat.orders.importing.options import ImportOptions
from chat.orders.importing.parsed import ParsedFile
from chat.orders.importing.table import Table

FORMATS = (woocommerce, shopify, orderline, woocommerce_report)


def is_header(header: list[str]) -> bool:
    return any(format.recognises(header) for format in FORMATS)


def parse(table: Table, options: ImportOptions) -> ParsedFile:
    parsed: ParsedFile = next(f for f in FORMATS if f.recognises(table.header)).parse(table, options)
    return parsed
