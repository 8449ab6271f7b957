"""Copying a file renews its time. Where that may have happened, the operator is asked."""

from datetime import datetime

from django.db.models import Max
from django.utils import timezone

from chat.models import Order, OrderImport
from chat.orders.importing.options import ImportRefused, quoted
from chat.orders.writer import Plan

_ADVICE = (
    "It may be an old file that was copied again. If it is current, add --allow-rollback; "
    "if not, add --exported-at with its real time."
)


def time_of_original(source: str, digest: str, saved: datetime) -> datetime | None:
    """If the very same file was imported with an earlier time, and a different one has followed it."""
    imports = OrderImport.objects.filter(source=source)
    original: datetime | None = imports.filter(digest=digest).aggregate(at=Max("finished_at"))["at"]
    if original and original < saved and imports.filter(finished_at__gt=original).exists():
        return original
    return None


def check(plan: Plan, as_of: datetime, original: datetime | None, newest_order: datetime | None) -> None:
    if original and plan.outdated:
        raise ImportRefused(
            f"This is the same file as that of {timezone.localtime(original):%d %b %Y, %H:%M}, and it would "
            f"undo later changes, as to order {quoted(plan.outdated[0])}. {_ADVICE}"
        )
    if plan.unshipped and newest_order:
        lacking = Order.objects.filter(placed_at__gt=newest_order, placed_at__lte=as_of).first()
        if lacking:
            raise ImportRefused(
                f"The file says that order {quoted(plan.unshipped[0])} has not been shipped after all, and "
                f"it ends before the stored order {quoted(lacking.number)} was placed. {_ADVICE}"
            )
