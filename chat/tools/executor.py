"""The one place where a tool call is validated, run and logged. Its arguments are untrusted."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.db import transaction
from pydantic import ValidationError

from chat import access, bus, review, telemetry
from chat.background import run_db, run_slow, spawn
from chat.conf import conf
from chat.events import Status
from chat.models import OrderLookup, Reason, ToolCall, Turn
from chat.text import clean_json
from chat.tools import attempts, registry
from chat.tools.base import ToolContext, ToolResult

logger = logging.getLogger(__name__)

Outcome = ToolCall.Outcome
MAX_CALLS_PER_ROUND = 20
# Before the model's first.
PREFETCH_ROUND = 0

NOT_RUN = ToolResult.error(Outcome.INTERRUPTED, "The tool was not run: nothing was waiting for it any more.")
TIMED_OUT = ToolResult.error(
    Outcome.TIMED_OUT,
    "The tool has not answered in time and may still finish, so its outcome is unknown. Say neither that it "
    "worked nor that it failed. If it changes anything, do not call it again; offer a person instead.",
)


async def execute(
    context: ToolContext,
    name: str,
    arguments: Any,
    *,
    round_number: int,
    position: int = 0,
    announce: Callable[[Status], None] = lambda status: None,
) -> ToolResult:
    """Never raises for anything the model or a tool did: each failure is a result in safe words."""
    # Logged before it runs, so that a crash leaves a trace.
    log_id = await run_db(_log_start, context, name, arguments, round_number)
    if log_id is None:
        return NOT_RUN
    started, given_up = time.monotonic(), threading.Event()
    # A thread cannot be stopped, so the work has a task of its own, which outlives a timeout or a stop.
    work = asyncio.create_task(_traced_run(context, name, arguments, position, announce, given_up))
    is_logged = False
    try:
        done, _ = await asyncio.wait([work], timeout=conf().tool_seconds)
        if not done:
            given_up.set()
            logger.error("Tool call %s gave no answer within CHAT_TOOL_SECONDS", log_id)
        result = work.result() if done else TIMED_OUT
        await run_db(_log_end, context, log_id, result, time.monotonic() - started)
        is_logged = bool(done)
        return result
    finally:
        if not is_logged:
            given_up.set()
            spawn(_log_when_done(work, context, log_id, started))


async def _traced_run(
    context: ToolContext,
    name: str,
    arguments: Any,
    position: int,
    announce: Callable[[Status], None],
    given_up: threading.Event,
) -> ToolResult:
    if position >= MAX_CALLS_PER_ROUND:
        return ToolResult.error(Outcome.INVALID, f"At most {MAX_CALLS_PER_ROUND} tool calls are run at once.")
    # A name that the model made up is its text, which no span may carry.
    known = name if name in registry.tools() else "unknown"
    with telemetry.span("execute_tool", known, {"gen_ai.tool.name": known}) as span:
        result = await _run(context, name, arguments, announce, given_up)
        if not result.ok:
            telemetry.mark_failed(span, str(result.outcome))
    return result


async def _run(
    context: ToolContext,
    name: str,
    arguments: Any,
    announce: Callable[[Status], None],
    given_up: threading.Event,
) -> ToolResult:
    tool = registry.tools().get(name)
    if tool is None:
        return ToolResult.error(
            Outcome.UNKNOWN_TOOL, f"No such tool. Use one of: {', '.join(registry.tools())}."
        )
    try:
        try:
            # As JSON, where strict mode still reads a date from a string.
            parsed = tool.arguments.model_validate_json(json.dumps(arguments))
        except ValidationError as invalid:
            return ToolResult.error(Outcome.INVALID, f"Invalid arguments. {_problems(invalid)}")
        announce(Status(tool.label(parsed), tool.name))
        # It may have waited for a thread until nobody wanted it any more.
        result = await run_slow(lambda: NOT_RUN if given_up.is_set() else tool.run(context, parsed))
        return replace(result, data=clean_json(json.loads(result.text)))
    except Exception:
        logger.exception(
            "Tool %s failed: conversation=%s turn=%s", name, context.conversation_id, context.turn_id
        )
        return ToolResult.error(
            Outcome.ERROR, "The tool failed on our side. Nothing is known from this call."
        )


async def _log_when_done(
    work: asyncio.Task[ToolResult], context: ToolContext, log_id: int, started: float
) -> None:
    """Replaces the outcome. `result` stays what the model was given, if anything."""
    result = await work
    unsettled = ToolCall.objects.filter(
        pk=log_id,
        outcome__in=[Outcome.RUNNING, Outcome.TIMED_OUT, Outcome.INTERRUPTED],
        conversation__isnull=False,
    )
    milliseconds = round((time.monotonic() - started) * 1000)
    await run_db(unsettled.update, outcome=result.outcome, late_result=result.text, duration_ms=milliseconds)
    bus.publish("changed", conversation=str(context.conversation_id))


def _problems(invalid: ValidationError) -> str:
    """Names the fields and the rules, and never repeats the values."""
    return " ".join(
        f"{'.'.join(map(str, problem['loc']))[:50] or 'input'}: {problem['msg']}."
        for problem in invalid.errors()[:5]
    )


@transaction.atomic
def _log_start(context: ToolContext, name: str, arguments: Any, round_number: int) -> int | None:
    # A turn that was stopped or lost its lease has swept its calls already, and must have no more effects.
    state = Turn.objects.select_for_update().values_list("state", flat=True).filter(pk=context.turn_id)
    if state.first() in (None, Turn.State.FINISHED):
        return None
    return ToolCall.objects.create(
        conversation_id=context.conversation_id,
        turn_id=context.turn_id,
        customer_id=context.customer.pk,
        round=round_number,
        prefetch=round_number == PREFETCH_ROUND,
        name=name[:100],
        input=arguments,
    ).pk


@transaction.atomic
def _log_end(context: ToolContext, log_id: int, result: ToolResult, seconds: float) -> None:
    reason = review.REASON_FOR_OUTCOME.get(result.outcome)
    # First, as the end of a turn does: in any other order the two could deadlock.
    locked = (
        access.conversations(context.customer)
        .filter(pk=context.conversation_id)
        .select_for_update(no_key=True)
    )
    conversation = locked.first() if reason or result.record else None
    running = ToolCall.objects.filter(pk=log_id, outcome=Outcome.RUNNING, conversation__isnull=False)
    if not running.update(outcome=result.outcome, result=result.text, duration_ms=round(seconds * 1000)):
        return
    if reason and conversation:
        review.add(conversation.pk, context.turn_id, reason)
        if reason == Reason.NOT_YOURS:
            attempts.flag_if_repeated(conversation)
    if result.record:
        result.record()
    OrderLookup.objects.bulk_create(
        OrderLookup(order_number=number, conversation_id=context.conversation_id, tool_call_id=log_id)
        for number in dict.fromkeys(result.order_numbers)
    )
