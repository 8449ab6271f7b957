"""Every model call is made through here, so that each is timed, traced, logged, priced and booked."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone
from opentelemetry.trace import Span

from chat import limits, rows, telemetry
from chat.claude import prices
from chat.claude.errors import ClaudeError
from chat.claude.request import Request
from chat.claude.response import Response
from chat.claude.stream import stream_call
from chat.events import USAGE_FIELDS
from chat.models import LedgerDay, ModelCall

logger = logging.getLogger(__name__)

# Low, so that an estimate errs on the side of the budget.
CHARACTERS_PER_TOKEN = 3
_CHANGING = [
    *("request_id", "first_token_ms", "duration_ms", "stop_reason", "error", "cost", "estimated"),
    *USAGE_FIELDS,
]


@dataclass(frozen=True)
class Charge:
    """Whom and what a call is for."""

    purpose: str
    customer_id: object = None
    conversation_id: UUID | None = None
    turn_id: int | None = None
    prompt_version: str = ""


@dataclass
class Call:
    charge: Charge
    model: str
    # Stands in until the server has said how large the prompt was.
    prompt_tokens: int
    number: int = 1
    round: int = 1
    response: Response = field(default_factory=Response)
    started_at: datetime = field(default_factory=timezone.now)
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    error: str = ""
    # It failed through no doing of the customer's.
    outage: bool = False
    _hour_cache: bool = False

    async def make(self, request: Request, show: Callable[[str], bool] = lambda text: False) -> None:
        self._hour_cache = request.get("cache_control", {}).get("ttl") == "1h"
        attributes = {**telemetry.model_attributes(self.model), "orderline.purpose": self.charge.purpose}
        with telemetry.span("chat", self.model, attributes) as span:
            code = ""
            try:
                await stream_call(request, self.response, show)
            except ClaudeError as error:
                code, self.error, self.outage = error.code, str(error), not error.blames_request
                raise
            except asyncio.CancelledError:
                code, self.error = "cancelled", "closed by us before it finished"
                raise
            finally:
                self.ended = time.monotonic()
                self._report(span, code)

    def _report(self, span: Span, code: str) -> None:
        usage, response, charge = self.usage(), self.response, self.charge
        telemetry.describe_work(span, usage, self.first_token)
        telemetry.measure_call(self.model, usage, self.first_token, self.seconds, code)
        ids = {"gen_ai.response.id": response.message_id, "orderline.request.id": response.request_id}
        span.set_attributes({name: value for name, value in ids.items() if value})
        span.set_attribute("gen_ai.response.finish_reasons", [response.stop_reason or "error"])
        if code:
            telemetry.mark_failed(span, code)
        logger.log(
            logging.WARNING if code not in ("", "cancelled") else logging.INFO,
            "Model call: conversation=%s turn=%s request=%s model=%s seconds=%.2f outcome=%s",
            *(charge.conversation_id or "-", charge.turn_id or "-", response.request_id or "-"),
            *(self.model, self.seconds, self.error or response.stop_reason),
        )

    @property
    def seconds(self) -> float:
        return (self.ended or time.monotonic()) - self.started

    @property
    def first_token(self) -> float | None:
        return self.response.first_token_at and self.response.first_token_at - self.started

    def usage(self) -> dict[str, int]:
        """As reported, or estimated for a stream that was cut before it said."""
        usage = dict(self.response.usage)
        if not self.response.usage_is_final:
            received = math.ceil(self.response.characters() / CHARACTERS_PER_TOKEN)
            if not any(usage.values()) and self.response.may_be_billed:
                usage["input_tokens"] = self.prompt_tokens
            usage["input_tokens"] += math.ceil(self.response.result_characters / CHARACTERS_PER_TOKEN)
            usage["output_tokens"] = max(usage["output_tokens"], received)
        return usage

    def cost(self) -> Decimal:
        return prices.cost(
            self.model, self.usage(), hour_cache=self._hour_cache, searches=self.response.searches()
        )

    def row(self) -> ModelCall:
        return ModelCall(
            purpose=self.charge.purpose,
            conversation_id=self.charge.conversation_id,
            turn_id=self.charge.turn_id,
            prompt_version=self.charge.prompt_version,
            number=self.number,
            round=self.round,
            model=self.model,
            request_id=self.response.request_id,
            started_at=self.started_at,
            first_token_ms=None if self.first_token is None else round(self.first_token * 1000),
            duration_ms=round(self.seconds * 1000),
            stop_reason=self.response.stop_reason[:50],
            error=self.error,
            cost=self.cost(),
            estimated=not self.response.usage_is_final,
            **self.usage(),
        )


@dataclass(frozen=True)
class Bill:
    """The part of finished work that counts against a customer's budget."""

    customer_id: object = None
    dollars: Decimal = Decimal(0)


NO_BILL = Bill()


@transaction.atomic(savepoint=False)
def book(calls: list[ModelCall], bill: Bill = NO_BILL) -> None:
    """A call may be booked again as it grows, and the shop spends only the difference. Pass a bill once."""
    turn_ids = {call.turn_id for call in calls if call.turn_id}
    stored = rows.values(ModelCall, "turn_id", "number", "cost", turn_id__in=turn_ids) if turn_ids else []
    # SQLite gives a float, which would not subtract to exactly nothing.
    booked = {(turn_id, number): round(cost, 8) for turn_id, number, cost in stored}
    rows.upsert(calls, ["turn_id", "number"], _CHANGING)
    spend(sum((call.cost - booked.get((call.turn_id, call.number), 0) for call in calls), Decimal(0)), bill)


def spend(dollars: Decimal, bill: Bill) -> None:
    """Add to today's ledger: the bill for the customer, and for the shop `dollars`, which may be below 0."""
    amounts = {LedgerDay.SHOP: dollars}
    if bill.customer_id is not None:
        amounts[limits.account_of(bill.customer_id)] = bill.dollars
    table, day = LedgerDay._meta.db_table, connection.ops.adapt_datefield_value(limits.today())
    with connection.cursor() as cursor:
        # The ORM's upsert cannot add. Sorted, so that two transactions never wait for each other's rows.
        cursor.executemany(
            f"INSERT INTO {table} (account, day, spent, recent) VALUES (%s, %s, %s, '[]') "
            f"ON CONFLICT (account, day) DO UPDATE SET spent = {table}.spent + excluded.spent",
            [
                (account, day, int(amount * limits.UNITS_PER_DOLLAR))
                for account, amount in sorted(amounts.items())
                if amount
            ],
        )
