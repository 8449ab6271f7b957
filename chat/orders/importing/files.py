"""Turns a file into statements for the writer: who is speaking, and as of when."""

import hashlib
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from django.utils import timezone

from chat.models import OrderImport
from chat.orders import writer
from chat.orders.importing import copies, formats, unfinished
from chat.orders.importing.options import SWITCHES, ImportOptions, ImportRefused
from chat.orders.importing.parsed import ParsedFile
from chat.orders.importing.table import check_file, read_csv
from chat.orders.importing.workbook import is_workbook, read_workbook
from chat.orders.progress import Progress, silent
from chat.orders.writer.statement import SHOP
from chat.text import clean_text

# The clock that stamps files ticks more coarsely than ours.
FILE_CLOCK_LAG = timedelta(milliseconds=20)


@dataclass
class FileImport:
    file: ParsedFile
    digest: str
    as_of: datetime
    is_copy: bool  # of a file that a later one has superseded
    plan: writer.Plan

    def skipped(self) -> dict[str, list[str]]:
        """The numbers of the orders that are not taken, or not in full, by reason."""
        return {
            "Left alone, as what is stored is newer (--allow-rollback applies them)": self.plan.outdated,
            "Skipped as unknown": self.plan.unknown,
            **self.plan.barred,
        }


def plan_import(
    path: Path, options: ImportOptions, progress: Progress = silent, uploaded_as_of: datetime | None = None
) -> FileImport:
    """Read and check a file and work out what it would change. Raises ImportRefused."""
    check_file(path)
    is_xlsx = is_workbook(path)
    with nullcontext() if uploaded_as_of else unfinished.at_rest(path):
        saved = uploaded_as_of or datetime.fromtimestamp(path.stat().st_mtime, UTC)
        file = _read(path, is_xlsx, options, progress)
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
    source = _source(file, options)
    trusted = options.exported_at or options.allow_rollback
    original = None if trusted else copies.time_of_original(source.name, digest, saved)
    as_of = min(options.exported_at or original or saved, timezone.now()).astimezone(UTC)
    newest_order = max((order.placed_at for order in file.orders if order.placed_at), default=None)
    for order in file.orders:
        order.at = as_of
    plan = writer.make_plan(source, file.orders, progress)
    if not trusted:
        copies.check(plan, as_of, original, newest_order)
    return FileImport(file, digest, as_of, bool(original), plan)


def _read(path: Path, is_xlsx: bool, options: ImportOptions, progress: Progress) -> ParsedFile:
    if is_xlsx:
        with read_workbook(path, options.sheet, formats.is_header, progress) as table:
            file = formats.parse(table, options)
    else:
        file = formats.parse(read_csv(path, options.encoding, formats.is_header, progress), options)
        unfinished.check_last_address(path, file)
    if not file.orders:
        raise ImportRefused("The file has a header but no orders.")
    return file


def _source(file: ParsedFile, options: ImportOptions) -> writer.Source:
    """Only the shop knows both who ordered and how the order stands. Other files add to what it says."""
    if {"email", "status"} <= file.columns:
        name = SHOP
    else:
        name = "carrier" if file.columns & {"carrier", "tracking_number"} else "file"
    # One carrier's file says nothing about another's parcels.
    carriers = {p.carrier.lower() for order in file.orders for p in order.parcels} if name != SHOP else set()
    return writer.Source(
        name,
        creates_orders=name == SHOP,
        lag=FILE_CLOCK_LAG,
        carriers=frozenset(carriers - {""}),
        is_blind_to=file.is_blind_to,
        **{switch: getattr(options, switch) for switch in SWITCHES},
    )


def apply_import(job: FileImport, file_name: str, progress: Progress = silent, user_id: Any = None) -> None:
    record = OrderImport(
        file_name=clean_text(file_name)[:255],
        uploaded_by_id=user_id,
        finished_at=job.as_of,
        format=job.file.format,
        source=job.plan.source.name,
        digest=job.digest,
        created=len(job.plan.created),
        updated=len(job.plan.updated),
        unchanged=job.plan.unchanged,
        skipped=sum(map(len, job.skipped().values())),
    )
    writer.apply_plan(job.plan, progress, record)
