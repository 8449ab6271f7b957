"""Counts each row once, when it can no longer change. A reader adds the few rows that are newer."""

from datetime import date, timedelta

from django.db import transaction
from django.db.models import FilteredRelation, Q
from django.utils import timezone

from chat.background import run_slow
from chat.conf import conf
from chat.models import Rollup, RollupDay, Turn
from chat.stats import sources
from chat.stats.sources import Days, Source

BATCH = 20_000
SECONDS_BETWEEN = 60.0


def read(source: Source, since: date) -> Days:
    # One query, so that the position and the counts belong together while a batch is being stored.
    stored = list(
        Rollup.objects.filter(pk=source.name)
        .annotate(period=FilteredRelation("days", condition=Q(days__day__gte=since)))
        .values_list("position", "period__day", "period__counts")
    )
    days = source.count(source.after(stored[0][0] if stored else ""))
    for _, day, counts in stored:
        if day:
            days[day].update(counts)
    return days


async def catch_up() -> None:
    while await run_slow(advance):
        pass


def advance() -> bool:
    """Count one batch of each source, and say whether there was any."""
    advanced = [_advance(source) for source in sources.ALL]
    return any(advanced)


def _advance(source: Source) -> bool:
    start = Rollup.objects.filter(pk=source.name).values_list("position", flat=True).first() or ""
    end = _last_settled(source, start)
    if not end:
        return False
    # Counted before the transaction, so that a chat never waits long for SQLite's write lock.
    days = source.count(source.after(start).filter(**{f"{source.position}__lte": end}))
    with transaction.atomic():
        Rollup.objects.get_or_create(pk=source.name)
        # Of two processes that counted the same batch, one stores it.
        if Rollup.objects.filter(pk=source.name, position=start).update(position=end):
            for day, counts in days.items():
                row, _ = RollupDay.objects.get_or_create(rollup_id=source.name, day=day)
                counts.update(row.counts)
                row.counts = counts
                row.save()
    return True


def _last_settled(source: Source, start: str) -> str:
    # A call is stored up to a turn's length after it began. By then, every earlier id is committed too.
    cutoff = timezone.now() - timedelta(seconds=conf().turn_seconds + 60)
    # After a crash these are old, and their calls change when they are reaped.
    unfinished = set(Turn.objects.unfinished().values_list("pk", flat=True))
    fields = filter(None, (source.position, source.time, source.turn))
    last = ""
    for position, time, *turn in source.after(start).order_by(source.position).values_list(*fields)[:BATCH]:
        if time > cutoff or unfinished.intersection(turn):
            break
        last = position
    return str(last)
