"""Order import: table -> format -> parsed orders -> plan of changes -> apply. Only the last step writes."""

from pathlib import Path

from chat.orders.importing import formats
from chat.orders.importing.apply import apply_plan
from chat.orders.importing.options import ImportOptions, ImportRefused
from chat.orders.importing.plan import Plan, make_plan
from chat.orders.importing.table import read_csv

__all__ = ["ImportOptions", "ImportRefused", "Plan", "apply_plan", "plan_import"]


def plan_import(path: Path, options: ImportOptions) -> Plan:
    """Read and check a file and work out what it would change. Raises ImportRefused."""
    table = read_csv(path, options.encoding, is_header=formats.is_header)
    return make_plan(formats.parse(table, options), options)
