"""Encodes a turn's events in the forms that the HTTP API offers."""

import json
from collections.abc import AsyncIterator

from django.http import HttpResponseBase, JsonResponse

from chat.events import Delta, Done, Error, Reset, explain
from chat.models import Message
from chat.turns.following import Follower
from chat.views.streams import event_stream, stream

_STATUS_OF_ERROR = {
    "overloaded": 503,
    "rate_limited": 503,
    "interrupted": 503,
    "out_of_service": 503,
    "unavailable": 503,
    "signed_out": 401,
}


def as_events(follower: Follower) -> HttpResponseBase:
    async def pieces() -> AsyncIterator[str]:
        async for batch in follower.batches():
            yield "".join(
                f"id: {follower.turn_id}:{number}\nevent: {event.kind}\n"
                f"data: {json.dumps(event.payload())}\n\n"
                for number, event in batch
            )

    return event_stream(follower.watcher, pieces())


def as_json_array(follower: Follower) -> HttpResponseBase:
    async def pieces() -> AsyncIterator[str]:
        yield "["
        comma = ""
        async for batch in follower.batches():
            piece = ""
            for _, event in batch:
                if (element := _array_element(event)) is not None:
                    piece, comma = piece + comma + json.dumps(element), ",\n"
            yield piece
        yield "]\n"

    return stream(follower.watcher, pieces(), "application/json", " ")


def _array_element(event: object) -> object:
    match event:
        case Delta():
            return event.text
        case Error():
            return {"error": event.payload()}
        case Done() if event.state != Message.State.COMPLETE:
            # The array has no other way to say that its text is not a whole answer.
            retryable = event.state != Message.State.REFUSED
            return {"error": {"code": event.state, "message": explain(event.state), "retryable": retryable}}
    return None


async def as_json(follower: Follower) -> HttpResponseBase:
    answer = ""
    async for batch in follower.batches():
        for _, event in batch:
            match event:
                case Delta():
                    answer += event.text
                case Reset():
                    answer = event.text
                case Done():
                    response = JsonResponse({"answer": answer, **event.payload()})
                case Error():
                    body = {"error": event.payload(), "answer": answer, "state": Message.State.FAILED}
                    response = JsonResponse(body, status=_STATUS_OF_ERROR.get(event.code, 502))
    return response
