"""The HTTP API."""

import asyncio
from typing import Any
from uuid import UUID

from django.core.paginator import InvalidPage, Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import reverse

from chat import access, cases, hours
from chat.access import Customer
from chat.background import run_db
from chat.conf import conf
from chat.help.sources import sources_by_message
from chat.models import Turn
from chat.refusals import bad_request
from chat.sessions import SignIn
from chat.turns import intake, presence
from chat.turns.following import Follower, Position, find_position
from chat.turns.hub import Watcher
from chat.turns.presence import Departure, Manner
from chat.turns.queue import Accepted
from chat.views import photos, reply_forms
from chat.views.actions import parse_object
from chat.views.guard import signed_in
from chat.views.streams import hold_until_closed

PAGE_SIZE = 50


@signed_in("GET", "POST")
async def conversations(request: HttpRequest, sign_in: SignIn) -> HttpResponseBase:
    if request.method == "POST":
        created = await run_db(access.create_conversation, sign_in.customer)
        return JsonResponse({"id": created.pk}, status=201)
    return JsonResponse(
        await run_db(_list_page, sign_in.customer, request.GET.get("page", "1"), request.path)
    )


def _list_page(customer: Customer, number: str, path: str) -> dict[str, Any]:
    rows = (
        access.listed_conversations(customer)
        .order_by("-updated_at", "pk")
        .values("id", "title", "status", "updated_at")
    )
    try:
        page = Paginator(rows, PAGE_SIZE).page(number)
    except InvalidPage:
        raise bad_request("There is no such page.") from None
    return {
        "conversations": list(page),
        "next": f"{path}?page={page.number + 1}" if page.has_next() else None,
    }


@signed_in("GET")
async def conversation(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    return JsonResponse(await run_db(_transcript, sign_in.customer, conversation_id))


def _transcript(customer: Customer, conversation_id: UUID) -> dict[str, Any]:
    found = access.conversation(customer, conversation_id)
    stored = found.messages.defer("content").prefetch_related("photos")
    sources = sources_by_message(stored)
    messages = [
        {
            "id": message.pk,
            "role": message.role,
            "text": message.text,
            "state": message.state,
            "photos": [photos.describe(photo) for photo in message.photos.all()],
            "sources": sources[message.pk],
        }
        for message in stored
    ]
    return {"id": found.pk, "title": found.title, "status": found.status, "messages": messages}


@signed_in("POST")
async def messages(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    message = intake.check_message(parse_object(request.body))
    return await _reply(request, sign_in, conversation_id, intake.send_message, message)


@signed_in("POST")
async def retry(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    return await _reply(request, sign_in, conversation_id, intake.try_again)


async def _reply(
    request: HttpRequest, sign_in: SignIn, conversation_id: UUID, submit: Any, *details: object
) -> HttpResponseBase:
    if "respond-async" in request.headers.get("Prefer", "").lower():
        accepted = await asyncio.shield(submit(sign_in, conversation_id, *details, Turn.Origin.BACKGROUND))
        if accepted.turn_id is None:
            return _left_for_staff()
        url = reverse("chat:api-events", args=[conversation_id], query={"turn": accepted.turn_id})
        return JsonResponse(
            {"events": url}, status=202, headers={"Location": url, "Preference-Applied": "respond-async"}
        )

    def left(accepting: asyncio.Task[Accepted]) -> None:
        if follower.saw_the_end or accepting.cancelled() or accepting.exception():
            return
        if turn_id := accepting.result().turn_id:
            presence.note_departure(
                Departure(sign_in.customer.pk, conversation_id, Manner.REQUEST_CLOSED, turn_id=turn_id)
            )

    presence.check_room(sign_in.customer)
    accepting = submit(sign_in, conversation_id, *details, Turn.Origin.REQUEST)
    follower = Follower(Watcher(sign_in, conversation_id))
    # The connection may close before the message is stored, so the departure waits for that.
    hold_until_closed(request, presence.watching(follower.watcher, lambda: accepting.add_done_callback(left)))
    if (turn_id := (await asyncio.shield(accepting)).turn_id) is None:
        return _left_for_staff()
    follower.begin_at(Position(turn_id))

    if request.GET.get("stream") == "json":
        return reply_forms.as_json_array(follower)
    if request.get_preferred_type(["application/json", "text/event-stream"]) == "text/event-stream":
        return reply_forms.as_events(follower)
    return await reply_forms.as_json(follower)


def _left_for_staff() -> HttpResponseBase:
    return JsonResponse({"events": None}, status=202)


@signed_in("GET")
async def events(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    last_event_id, turn_id = request.headers.get("Last-Event-ID", ""), request.GET.get("turn", "")
    position = await run_db(find_position, sign_in.customer, conversation_id, last_event_id, turn_id)
    if position is None:
        return HttpResponse(status=204)

    def left() -> None:
        if not follower.saw_the_end:
            presence.note_departure(Departure(sign_in.customer.pk, conversation_id, Manner.VANISHED))

    follower = Follower(Watcher(sign_in, conversation_id))
    follower.begin_at(position)
    hold_until_closed(request, presence.watching(follower.watcher, left))
    return reply_forms.as_events(follower)


@signed_in("POST")
async def stop(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    await intake.stop(sign_in, conversation_id)
    return JsonResponse({"stopped": True})


@signed_in("POST", "DELETE")
async def handoff(request: HttpRequest, sign_in: SignIn, conversation_id: UUID) -> HttpResponseBase:
    action = cases.request if request.method == "POST" else cases.withdraw
    found = await intake.act(sign_in, conversation_id, action)
    opening = hours.next_opening(conf().opening_hours) if found.has_open_case else None
    return JsonResponse({"status": found.status, "staff_back_at": opening})
