"""One small streamed conversation with a tool round, sent as the chat would send it."""

import asyncio
import json
from dataclasses import dataclass, field

from chat import accounting
from chat.accounting import Call, Charge
from chat.background import run_db
from chat.claude.advice import advise
from chat.claude.client import api_key, base_url, close_client, load_sdk
from chat.claude.errors import ClaudeError
from chat.claude.history import ApiMessage, closed_rounds, open_rounds
from chat.claude.options import options
from chat.claude.request import build_request
from chat.claude.response import FINISHED
from chat.models import ModelCall
from chat.tools import registry
from chat.turns.prompt import ANSWER_NOW, system_prompt

DEADLINE_SECONDS = 90
QUESTION = "Where is my order T-1001? Look it up, then tell me about it in three sentences."
# No order is read: the check must work on an empty database, and must show nobody's data.
RESULT = {
    "order": {"order_id": "T-1001", "status": "processing", "items": [{"name": "Test mug"}], "shipments": []},
    "data_updated_at": "a moment ago",
}


@dataclass
class Report:
    calls: list[Call] = field(default_factory=list)
    problem: str = ""

    @property
    def simulated(self) -> bool:
        """Known by its ids, so wherever it runs and whatever stands before it."""
        return any(call.response.message_id.startswith("msg_sim") for call in self.calls)


async def check_claude() -> Report:
    # Or the import would count as time to the first token.
    load_sdk()
    report = Report()
    if not api_key():
        return Report(problem="ANTHROPIC_API_KEY is not set. Put your key in the environment or in .env.")
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            report.problem = await _converse(report.calls)
    except ClaudeError as error:
        report.problem = f"{advise(error, options().model)}\nThe cause: {error}"
    except TimeoutError:
        report.problem = f"{base_url()} did not finish within {DEADLINE_SECONDS} s."
    finally:
        await close_client()
    await run_db(accounting.book, [call.row() for call in report.calls])
    return report


async def _converse(calls: list[Call]) -> str:
    rounds: list[ApiMessage] = [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}]
    first = (await _round(calls, rounds, 1)).response
    blocks = first.blocks()
    asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
    if first.stop_reason != "tool_use" or not asked:
        return (
            f"The model did not call a tool (stop reason: {first.stop_reason}), so it "
            "could look up no order. Check tool_choice and max_tokens, and that the server supports tools."
        )
    results = [{"type": "tool_result", "tool_use_id": one, "content": json.dumps(RESULT)} for one in asked]
    rounds += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]
    answer = (await _round(calls, rounds, 2)).response
    if answer.stop_reason not in FINISHED:
        return f"The answer ended with {answer.stop_reason or 'no stop reason'}. Check max_tokens."
    if answer.ended_without_text():
        return "The model gave no answer after the tool's result, twice. Check CHAT_MODEL and stop_sequences."
    if all(_came_at_once(call) for call in calls):
        return (
            "Each reply came in one piece after a wait, so customers would see no streaming. Turn off "
            f"buffering and compression in whatever proxy stands before {base_url()}."
        )
    return ""


async def _round(calls: list[Call], rounds: list[ApiMessage], number: int) -> Call:
    """As in the chat, an empty answer is asked for once more."""
    call = await _call(calls, rounds, number)
    if call.response.ended_without_text():
        rounds[:] = [*closed_rounds(rounds), ANSWER_NOW]
        call = await _call(calls, rounds, number)
    return call


async def _call(calls: list[Call], rounds: list[ApiMessage], number: int) -> Call:
    first = number == 1
    messages = open_rounds(rounds, with_thinking=True)
    request = build_request(
        system_prompt(),
        registry.definitions(),
        messages,
        model=options().model,
        first_round=first,
        last_round=not first,
    )
    tokens = len(json.dumps(request)) // accounting.CHARACTERS_PER_TOKEN
    calls.append(Call(Charge(ModelCall.Purpose.CHECK), options().model, tokens, round=number))
    await calls[-1].make(request)
    return calls[-1]


def _came_at_once(call: Call) -> bool:
    return call.first_token is not None and call.first_token > max(0.1, 0.9 * call.seconds)
