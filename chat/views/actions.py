"""What a page can ask for, over its socket or by POST. Nothing else that it sends is read."""

import asyncio
import json
from typing import Any
from uuid import UUID

from chat import cases
from chat.conf import conf
from chat.models import Turn
from chat.refusals import DATABASE_OUTAGE, Refusal, bad_request, unavailable
from chat.sessions import SignIn
from chat.turns import intake
from chat.views.frames import as_id

# The longest a character gets in JSON: an emoji as two \uXXXX escapes.
_BYTES_PER_CHARACTER = 12


def parse_object(data: str | bytes) -> dict[str, Any]:
    if len(data) > conf().max_message_length * _BYTES_PER_CHARACTER + 4096:
        raise intake.too_long()
    try:
        parsed = json.loads(data)
    except (ValueError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):
        raise bad_request("The body must be a JSON object.")
    return parsed


async def perform(sign_in: SignIn, conversation_id: UUID, data: str | bytes) -> dict[str, Any]:
    """Gives the receipt, by which the page knows whether to keep a message as a draft."""
    fields: dict[str, Any] = {}
    receipt = {}
    try:
        fields = parse_object(data)
        match fields.get("action", "send"):
            case "send":
                message = intake.check_message(fields)
                await asyncio.shield(intake.send_message(sign_in, conversation_id, message, Turn.Origin.PAGE))
            case "retry":
                await asyncio.shield(intake.try_again(sign_in, conversation_id, Turn.Origin.PAGE))
            case "stop":
                reply_id = as_id(str(fields.get("reply", "")))
                await intake.stop(sign_in, conversation_id, reply_id)
            case "handoff":
                await intake.act(sign_in, conversation_id, cases.request)
            case "withdraw":
                await intake.act(sign_in, conversation_id, cases.withdraw)
            case "seen":
                await intake.act(sign_in, conversation_id, cases.mark_seen)
            case _:
                raise bad_request("Unknown action.")
    except Refusal as refusal:
        receipt["error"] = refusal.payload()
    except DATABASE_OUTAGE as error:
        receipt["error"] = unavailable(error).payload()
    client_id = fields.get("client_id")
    return {"client_id": client_id if isinstance(client_id, str) else None, **receipt}
