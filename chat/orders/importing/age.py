"""Weighs the evidence that a file is older than the stored orders. No export states when it was made."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from chat.models import OrderImport
from chat.orders.importing import stored
from chat.orders.importing.parsed import ParsedFile, ParsedOrder

_SLACK = timedelta(seconds=2)  # Archives and some file systems round a file's time.
_STAGES = {
    "pending": 0,
    "processing": 1,
    "partially_shipped": 2,
    "shipped": 3,
    "delivered": 4,
    "cancelled": 5,
    "refunded": 5,
}


@dataclass(frozen=True)
class Age:
    as_of: datetime  # when the file's content was true, as far as can be told
    behind: bool = False  # its content shows it to be older than an earlier file, whatever its time says

    def predates(self, old: dict[str, Any]) -> bool:
        return self.behind or bool(self.as_of + _SLACK < old["stated_at"])


def direction(order: ParsedOrder, old: dict[str, Any], file: ParsedFile) -> int:
    """Above zero if the file takes the order further, below if it takes it back."""
    if order.status and old["status"] in _STAGES and not lacks_only_delivery(order, old, file):
        # A hold or a failure can come at any time before shipping.
        if step := _STAGES.get(order.status, _STAGES["processing"]) - _STAGES[old["status"]]:
            return step if order.status in _STAGES else min(step, 0)
        if (order.status, old["status"]) == (
            "cancelled",
            "refunded",
        ) and "refunded" not in order.source_status:
            return -1
    if order.refunded is None or old["refunded"] is None:
        return 0
    return int(abs(order.refunded).compare(abs(old["refunded"])))


def lacks_only_delivery(order: ParsedOrder, old: dict[str, Any], file: ParsedFile) -> bool:
    return not file.knows_delivery and (order.status, old["status"]) == ("shipped", "delivered")


def judge(file: ParsedFile, written: datetime) -> Age:
    """Copying a file renews its time, so it is also held against the exports that last gave its orders."""
    exports = {
        row["id"]: row
        for row in OrderImport.objects.filter(format=file.format).values("id", "finished_at", "newest_date")
    }
    if not exports or not file.has_emails:
        return Age(written)
    earlier, known, backwards = set(), 0, False
    for order, old in stored.with_states(file.orders):
        known += 1
        step = direction(order, old, file)
        if export := exports.get(old["last_export"]):
            if step > 0 and old["stated_at"] == export["finished_at"]:
                return Age(written)
            earlier.add(export["id"])
            # What staff or a carrier's file changed since says nothing about the export.
            backwards |= step < 0 and old["stated_at"] == export["finished_at"]
    newest = max(filter(None, (exports[id]["newest_date"] for id in earlier)), default=None)
    if newest and file.newest_date and newest != file.newest_date:
        behind = file.newest_date < newest
    else:
        behind = backwards and known == len(file.orders)
    if not behind:
        return Age(written)
    last = max(exports[id]["finished_at"] for id in earlier)
    return Age(min(written, last, file.newest_date or last), behind=True)
