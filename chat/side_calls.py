"""Small typed calls beside the chat: plain text, a full completion, a structured reply.

They use the side model, carry no tools, are not retried after a failure and count towards the budgets.
"""

import asyncio
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from chat import accounting, limits
from chat.accounting import Bill, Call, Charge
from chat.background import run_db
from chat.claude.errors import ClaudeError
from chat.claude.request import Request, side_request
from chat.conf import conf
from chat.privacy import spend

Shape = TypeVar("Shape", bound=BaseModel)

DEADLINE_SECONDS = 30.0


class SideCallError(Exception):
    """The call gave nothing usable."""


class Unavailable(SideCallError):
    """The API failed or gave no answer, or a limit or the off switch forbids the call."""


class Truncated(SideCallError):
    pass


class Refused(SideCallError):
    pass


class Mismatch(SideCallError):
    """The reply does not fit the class that was asked for."""


@dataclass(frozen=True)
class Completion:
    content: list[dict[str, Any]]
    stop_reason: str
    model: str
    request_id: str
    usage: dict[str, int]
    cost: Decimal

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")


async def complete(
    charge: Charge, system: str, prompt: str, *, max_tokens: int = 1024, shape: type[BaseModel] | None = None
) -> Completion:
    """Whatever the stop reason. Raises only `Unavailable`."""
    model = conf().side_model
    if obstacle := await run_db(limits.obstacle, charge.customer_id) if model else "no side model":
        raise Unavailable(obstacle)
    request = side_request(model, max_tokens, system, prompt, charge.customer_id, shape)
    for _ in range(2):
        call = Call(charge, model, len(system + prompt) // accounting.CHARACTERS_PER_TOKEN)
        await _make(call, request)
        response = call.response
        if not response.ended_without_text():
            return Completion(
                response.blocks(), response.stop_reason, model, response.request_id, call.usage(), call.cost()
            )
    raise Unavailable("no answer, twice")


async def _make(call: Call, request: Request) -> None:
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await call.make(request)
    except (ClaudeError, TimeoutError) as error:
        raise Unavailable(call.error) from error
    finally:
        bill = accounting.NO_BILL if call.error else Bill(call.charge.customer_id, call.cost())
        await run_db(spend.book_side_call, call.row(), bill)


def _whole_text(completion: Completion) -> str:
    match completion.stop_reason:
        case "end_turn" | "stop_sequence":
            return completion.text
        case "refusal":
            raise Refused(completion.request_id)
        case "schema_enforcement_failed":
            raise Mismatch(completion.request_id)
    raise Truncated(completion.stop_reason)


async def text(charge: Charge, system: str, prompt: str, *, max_tokens: int = 1024) -> str:
    return _whole_text(await complete(charge, system, prompt, max_tokens=max_tokens))


async def structured(
    charge: Charge, system: str, prompt: str, shape: type[Shape], *, max_tokens: int = 1024
) -> Shape:
    reply = _whole_text(await complete(charge, system, prompt, max_tokens=max_tokens, shape=shape))
    try:
        return shape.model_validate_json(reply)
    except ValidationError as invalid:
        raise Mismatch(", ".join(problem["type"] for problem in invalid.errors())) from None
