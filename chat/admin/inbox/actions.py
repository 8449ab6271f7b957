"""What the buttons of a case page do. The page learns the result from its streams."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict

from chat import handoff
from chat.admin.inbox.rights import may_handle
from chat.orders.gateway import run_with_orders
from chat.refusals import Refusal, bad_request
from chat.sessions import SignIn
from chat.turns import hub
from chat.views.frames import as_id
from chat.views.guard import signed_in


@signed_in("POST")
async def act(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    hub.acknowledge(sign_in)
    await run_with_orders(_perform, sign_in.customer, conversation_id, request.POST)
    return HttpResponse(status=204)


def _perform(agent: Any, conversation_id: UUID, fields: QueryDict) -> None:
    if not may_handle(agent):
        raise Refusal(403, "forbidden", "You may not handle cases.")
    text = fields.get("text", "")
    seen = handoff.Seen(fields.get("seen", ""), as_id(fields.get("read", "")), fields.get("masked", ""))
    match action := fields.get("action"):
        case "claim" | "take_over":
            handoff.claim(agent, conversation_id, take_over=action == "take_over", seen=seen)
        case "resolve":
            handoff.resolve(agent, conversation_id, seen=seen)
        case "reply":
            handoff.reply(agent, conversation_id, text, fields.get("client_id", ""), seen=seen)
        case "note":
            handoff.add_note(agent, conversation_id, text, seen=seen)
        case _:
            raise bad_request("Unknown action.")
