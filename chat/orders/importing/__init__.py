"""Order import: table -> format -> parsed orders -> plan of changes -> apply. Only the last step writes."""

from datetime import UTC, datetime
from pathlib import Path

from django.utils import timezone

from chat.orders.importing import formats
from chat.orders.importing.apply import apply_plan
from chat.orders.importing.options import ImportOptions, ImportRefused
from chat.orders.importing.plan import Plan, make_plan
from chat.orders.importing.progress import Progress, silent
from chat.orders.importing.table import check_file, read_csv
from chat.orders.importing.workbook import is_workbook, read_workbook

__all__ = ["ImportOptions", "ImportRefused", "Plan", "apply_plan", "plan_import"]


def plan_import(path: Path, options: ImportOptions, progress: Progress = silent) -> Plan:
    """Read and check a file and work out what it would change. Raises ImportRefused."""
    check_file(path)
    written = options.exported_at or datetime.fromtimestamp(path.stat().st_mtime, UTC)
    if is_workbook(path):
        with read_workbook(path, options.sheet, formats.is_header, progress) as table:
            file = formats.parse(table, options)
    else:
        file = formats.parse(read_csv(path, options.encoding, formats.is_header, progress), options)
    return make_plan(file, min(written, timezone.now()), options, progress)
