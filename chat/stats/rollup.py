"""Counts each row once, when it can no longer change. A reader adds the few rows that are newer."""

from datetime import date, timedelta
from uuid import UUID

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
    batch = source.after(start).filter(**{f"{source.position}__lte": end})
    size, days = batch.count(), source.count(batch)
    with transaction.atomic():
        # Meanwhile another process may have stored the batch, or `keep_counts_of` a part of it.
        if _lock(source) == start and batch.count() == size:
            Rollup.objects.filter(pk=source.name).update(position=end)
            _add(source, days)
    return True


def keep_counts_of(conversation_ids: list[UUID]) -> None:
    """Call it in the transaction that deletes these, to store whatever of them has not been counted yet."""
    for source in sources.ALL:
        if source.conversation:
            uncounted = source.after(_lock(source)).filter(**{f"{source.conversation}__in": conversation_ids})
            _add(source, source.count(uncounted))


def _lock(source: Source) -> str:
    """Gives the position, which then stays until the transaction ends."""
    return Rollup.objects.select_for_update().get_or_create(pk=source.name)[0].position


def _add(source: Source, days: Days) -> None:
    for day, counts in days.items():
        row, _ = RollupDay.objects.get_or_create(rollup_id=source.name, day=day)
        counts.update(row.counts)
        row.counts = counts
        row.save()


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
