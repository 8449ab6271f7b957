"""The life of a turn's task. It belongs to no socket or request."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Collection
from uuid import UUID

from django.utils import translation
from django.utils.translation import gettext as _
from opentelemetry import context

from chat import bus, storage, telemetry
from chat.background import run_db, spawn
from chat.claude.options import options
from chat.conf import conf
from chat.events import Status
from chat.models import Message
from chat.refusals import DATABASE_OUTAGE
from chat.turns import hub, saving, titles
from chat.turns.loop import answer
from chat.turns.queue import Job
from chat.turns.reply import INTERRUPTED, STOPPED, Ending, Reply, failed

logger = logging.getLogger(__name__)

# Only those count that fail although the database takes other writes.
SAVE_ATTEMPTS = 60
SAVE_PAUSE_SECONDS = 1.0
# A shorter outage passes for a slow end.
UNNOTICED_SECONDS = 2.0
# A reply this long that runs out of time met no outage, and a customer can ask for one.
LONG_REPLY_TOKENS = 1000

runs: dict[int, "Run"] = {}
draining = False
# A stop can overtake its turn on the way from the database thread that stored it.
_stopped_unseen: deque[int] = deque(maxlen=100)


class Run:
    def __init__(self, job: Job) -> None:
        self.reply = Reply(job, hub.feed(job.turn.pk, job.conversation.pk))
        self.reply.feed.is_source = True
        self._job = job
        self._trace_context = context.get_current()
        self._interruption = failed(job.obstacle, retryable=False) if job.obstacle else None
        self._deadline: asyncio.Timeout | None = None
        if job.turn.pk in _stopped_unseen:
            self.interrupt(STOPPED)
        runs[job.turn.pk] = self
        self.task = spawn(self._live())

    def interrupt(self, ending: Ending) -> None:
        """Cancel the model call, tool or wait, but never the saving that follows."""
        self._interruption = self._interruption or ending
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def _live(self) -> None:
        translation.activate(self._job.turn.language)
        try:
            ending = await self._traced_work()
            finished = await self._save(ending)
            if finished.saved:
                self.reply.feed.append(ending.event(self.reply.usage(), finished.sources))
        finally:
            del runs[self._job.turn.pk]
            # Unsaved, its end must come from the database.
            self.reply.feed.is_source = self.reply.feed.ended_at is not None
        if finished.next_job:
            Run(finished.next_job)
        hub.announce_change(self._job.conversation.pk)
        if ending.state == Message.State.COMPLETE and not self._job.conversation.topic and not draining:
            spawn(titles.label(self._job.conversation))

    async def _traced_work(self) -> Ending:
        attributes = {
            **telemetry.model_attributes(options().model),
            "gen_ai.conversation.id": str(self._job.conversation.pk),
            "orderline.turn.id": self._job.turn.pk,
        }
        context.attach(self._trace_context)
        started = time.monotonic()
        with telemetry.span("invoke_agent", "orderline", attributes) as span:
            ending = await self._work()
            first_token_at = next(
                filter(None, (call.response.first_token_at for call in self.reply.calls)), None
            )
            telemetry.describe_work(span, self.reply.usage(), first_token_at and first_token_at - started)
            span.set_attribute("orderline.reply.state", ending.state)
            if ending.code:
                telemetry.mark_failed(span, ending.code)
        return ending

    async def _work(self) -> Ending:
        ids = self._job.conversation.pk, self._job.turn.pk
        try:
            async with asyncio.timeout(conf().turn_seconds) as self._deadline:
                return self._interruption or await answer(self.reply)
        except TimeoutError:
            if not self._interruption:
                logger.warning("Turn ran out of time: conversation=%s turn=%s", *ids)
            is_short = self.reply.usage()["output_tokens"] < LONG_REPLY_TOKENS
            return self._interruption or failed("timeout", outage=is_short)
        except DATABASE_OUTAGE as error:
            logger.warning("Turn met an outage: conversation=%s turn=%s cause=%r", *ids, error)
            return failed("unavailable")
        except Exception:
            logger.exception("Turn failed: conversation=%s turn=%s", *ids)
            return failed("internal")
        finally:
            self._deadline = None

    async def _save(self, ending: Ending) -> saving.Finished:
        """Outlasts any outage. If it gives up, the lease runs out and the turn is recovered."""
        attempts, tell_at, told = 0, time.monotonic() + UNNOTICED_SECONDS, False
        while True:
            try:
                return await run_db(
                    saving.finish,
                    *(self._job.conversation.pk, self.reply.snapshot(), ending, self.reply.feed.next_number),
                    go_on=not draining,
                )
            except DATABASE_OUTAGE:
                if time.monotonic() >= tell_at:
                    if not told:
                        told = True
                        self.reply.feed.append(Status(_unsaved()))
                    # Each time, for whoever has come since.
                    bus.publish("unsaved", conversation=str(self._job.conversation.pk))
                attempts += not await storage.problem()
                if attempts == SAVE_ATTEMPTS:
                    raise
                await asyncio.sleep(SAVE_PAUSE_SECONDS)


def _unsaved() -> str:
    return _("Support is unavailable right now, so this reply is not saved yet. We will keep trying.")


@bus.on("unsaved")
def _stall(conversation: str) -> None:
    """The queued turn cannot start either."""
    for watcher in hub.by_conversation.get(UUID(conversation), ()):
        if feed := hub.feeds.get(watcher.turn_id or 0):
            feed.stall()


@bus.on("stop")
def _stop(running: list[int], dropped: list[int]) -> None:
    for turn_id in running:
        if run := runs.get(turn_id):
            run.interrupt(STOPPED)
        else:
            _stopped_unseen.append(turn_id)
    if awaited := [turn_id for turn_id in dropped if turn_id in hub.feeds]:
        spawn(settle(awaited))


async def settle(turn_ids: Collection[int]) -> None:
    """End the feeds of turns that ended without this process, or before it had a feed for them."""
    if not turn_ids:
        return
    for turn_id, stored in (await run_db(saving.stored_replies, turn_ids)).items():
        feed = hub.feeds.get(turn_id)
        if feed and feed.is_awaited:
            feed.settle(*stored)
            hub.note_change(str(feed.conversation_id))


async def drain() -> None:
    """Take no more messages, and give running replies a while to finish."""
    global draining
    draining = True
    for patience in (conf().drain_seconds, 3):
        if runs:
            await asyncio.wait([run.task for run in runs.values()], timeout=patience)
        for run in runs.values():
            run.interrupt(INTERRUPTED)
