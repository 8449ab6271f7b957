"""The process's periodic work: saving, leases, recovery, mail and sign-in checks."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from django.db import DatabaseError

from chat import bus, limits, mail, relay, sessions, storage
from chat.background import run_db, run_slow, spawn
from chat.models import Controls, Turn
from chat.orders import uploads
from chat.privacy import scrubbing
from chat.refusals import DATABASE_OUTAGE
from chat.stats import rollup
from chat.turns import hub, mirroring, presence, runner, saving, summaries
from chat.turns.presence import Departure, Manner
from chat.turns.reply import INTERRUPTED, STOPPED

logger = logging.getLogger(__name__)

SAVE_SECONDS = 3.0
OUTAGE_SECONDS = 6.0
# Streams get their turn in between.
SNAPSHOTS_AT_ONCE = 25
SIGN_IN_CHECK_SECONDS = 10.0
UPLOAD_CHECK_SECONDS = 3600.0
# A client that was cut off near the end can still resume event by event.
FEED_LINGER_SECONDS = 30.0

_chores: list[asyncio.Task[None]] = []
_recover_after = 0.0


def start() -> None:
    """Safe to call often: daphne has no start-up event, so every connection calls it."""
    if not _chores or _chores[0].done():
        bus.loop = asyncio.get_running_loop()
        _chores[:] = [
            spawn(_repeat(save_running, SAVE_SECONDS)),
            spawn(_repeat(recover_neglected, SAVE_SECONDS)),
            spawn(_repeat(renew_connections, SAVE_SECONDS)),
            spawn(_repeat(follow_controls, SAVE_SECONDS)),
            spawn(_repeat(summaries.start_due, SAVE_SECONDS)),
            spawn(_repeat(send_mail, SAVE_SECONDS)),
            spawn(_repeat(rollup.catch_up, rollup.SECONDS_BETWEEN)),
            spawn(_repeat(scrubbing.scrub_when_due, scrubbing.SECONDS_BETWEEN)),
            spawn(_repeat(forget_uploads, UPLOAD_CHECK_SECONDS)),
            spawn(_repeat(end_signed_out, SIGN_IN_CHECK_SECONDS)),
            spawn(_repeat(catch_up_on_lost_news, relay.BEAT_SECONDS)),
            spawn(relay.keep_running()),
        ]


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except DATABASE_OUTAGE as error:
            logger.warning("Periodic %s could not use the database: %s", chore.__name__, error)
        except Exception:
            logger.exception("Periodic %s failed", chore.__name__)
        await asyncio.sleep(seconds)


async def save_running() -> None:
    runs = dict(runner.runs)
    if not runs:
        return
    snapshots = []
    for run in runs.values():
        snapshots.append(run.reply.snapshot())
        if len(snapshots) % SNAPSHOTS_AT_ONCE == 0:
            await asyncio.sleep(0.02)
    held = await run_db(saving.save_progress, snapshots)
    for turn_id, run in runs.items():
        if turn_id not in held:
            run.interrupt(INTERRUPTED)
        elif held[turn_id]:
            run.interrupt(STOPPED)


def _note_outage() -> None:
    """Nobody could renew a lease meanwhile. Processes that are alive get the first chance."""
    global _recover_after
    _recover_after = time.monotonic() + 3 * SAVE_SECONDS


async def _held_up() -> bool:
    """Whether a turn that is queued, or is another process's, waits for a database that takes no writes."""
    try:
        others = await run_db(saving.others_are_unfinished, set(runner.runs))
    except DatabaseError:
        return True
    return others and bool(await storage.problem())


async def recover_neglected() -> None:
    asked_at = time.monotonic()
    if await _held_up():
        _note_outage()
        for feed in hub.feeds.values():
            if feed.is_awaited:
                feed.stall()
    neglected = await run_db(saving.neglected_conversations, set(runner.runs))
    # A query that waited for the database to return shows an outage only by its slowness.
    if time.monotonic() - asked_at > OUTAGE_SECONDS:
        _note_outage()
    for conversation_id in () if runner.draining or time.monotonic() < _recover_after else neglected:
        if job := await run_db(saving.recover, conversation_id):
            runner.Run(job)
            if job.turn.origin != Turn.Origin.BACKGROUND:
                # Whoever was waiting for it went down with the old process, and may not be back.
                presence.note_departure(Departure(job.customer.pk, conversation_id, Manner.VANISHED))
        hub.announce_change(conversation_id)
    await _tend_feeds()


async def _tend_feeds() -> None:
    now = time.monotonic()
    awaited = []
    for turn_id, feed in list(hub.feeds.items()):
        if feed.ended_at is not None:
            if now - feed.ended_at > FEED_LINGER_SECONDS:
                del hub.feeds[turn_id]
        elif feed.is_awaited:
            if feed.conversation_id in hub.by_conversation:
                awaited.append(turn_id)
                mirroring.request(feed)
            else:
                del hub.feeds[turn_id]
    await runner.settle(awaited)


async def catch_up_on_lost_news() -> None:
    """Without Redis, pages still follow the stored conversation, only more slowly."""
    line = relay.current
    if line is None or (since := line.missed_since) is None:
        return
    line.missed_since = None
    try:
        active = await run_db(saving.recently_active, time.monotonic() - since)
    except DatabaseError:
        line.missed_since = since
        raise
    for conversation_id in active:
        bus.deliver("changed", {"conversation": str(conversation_id)})
    bus.deliver("inbox", {})


async def renew_connections() -> None:
    await run_db(storage.renew_read_only_connections)


async def follow_controls() -> None:
    controls = await run_db(Controls.current)
    if hub.notice != controls.current_notice:
        hub.notice = controls.current_notice
        for conversation_id in hub.by_conversation:
            hub.wake(conversation_id)
    await run_db(limits.warn_near_budget, controls)


async def send_mail() -> None:
    await run_slow(mail.send_due)


async def forget_uploads() -> None:
    await run_slow(uploads.forget_old)


async def end_signed_out() -> None:
    watchers = [watcher for watchers in hub.by_conversation.values() for watcher in watchers]
    if not watchers:
        return
    ended = await run_db(sessions.ended, [watcher.sign_in for watcher in watchers])
    for watcher in watchers:
        if watcher.sign_in.session_key in ended:
            watcher.signed_out = True
            watcher.wake()
