"""The page's endpoints for when it has no socket, and for what it says as it goes."""

from collections.abc import AsyncIterator
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils import translation

from chat import access
from chat.background import run_db
from chat.refusals import bad_request
from chat.sessions import SignIn
from chat.turns import hub, presence
from chat.turns.presence import Departure, Manner
from chat.views import actions
from chat.views.frames import open_page, page_id
from chat.views.guard import signed_in
from chat.views.language import page_language
from chat.views.streams import hold_until_closed, page_stream


@signed_in("GET")
async def frames(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    await run_db(access.conversation, sign_in.customer, conversation_id)
    page = hold_until_closed(request, open_page(sign_in, conversation_id, request.GET))

    async def translated() -> AsyncIterator[str]:
        translation.activate(page_language(request))
        async for frame in page.frames():
            yield frame

    return page_stream(page.watcher, translated())


@signed_in("POST")
async def act(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    hub.acknowledge(sign_in)
    await run_db(access.conversation, sign_in.customer, conversation_id)
    translation.activate(page_language(request))
    return JsonResponse(await actions.perform(sign_in, conversation_id, request.body))


@signed_in("POST")
async def tab(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    """A socket's close code cannot tell a closed tab from a reload or a sleeping phone; the page can."""
    await run_db(access.conversation, sign_in.customer, conversation_id)
    match request.POST.get("state"):
        case "unloaded":
            presence.note_departure(
                Departure(sign_in.customer.pk, conversation_id, Manner.TAB_CLOSED, page_id(request.POST))
            )
        case "hidden" | "visible" as state:
            await run_db(presence.mark_turns, sign_in.customer, tab_hidden=state == "hidden")
        case _:
            raise bad_request("Unknown state.")
    return HttpResponse(status=204)
