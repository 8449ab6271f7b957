"""API clients that each run on a thread, hang up when told to, and come back after a restart."""

from dataclasses import dataclass
from itertools import islice

import httpx2

from tests.support.clients import text_of

# What a client sees of a restart. A timeout is not among them: that is a reply that never ended.
DROPPED = (httpx2.NetworkError, httpx2.RemoteProtocolError)
LEFT_FOR_STAFF = {"events": None}


@dataclass(frozen=True)
class Seen:
    """A reply as one client saw it, known by its turn or by the message that it answers."""

    # None if the form cannot take text back, and the reply was one that may have done so.
    text: str | None
    # The state, or the error's code.
    ending: str
    turn_id: int | None = None
    client_id: str = ""
    resumed: bool = False


def until_it_gets_through(request):
    while True:
        try:
            return request()
        except DROPPED:
            continue


def as_json(api, text, client_id):
    body = until_it_gets_through(lambda: api.ask(text, client_id=client_id))
    if body == LEFT_FOR_STAFF:
        return None
    return Seen(body["answer"], body.get("error", {}).get("code", body["state"]), client_id=client_id)


def as_array(api, text, client_id):
    pieces = until_it_gets_through(lambda: api.post(text, query="?stream=json", client_id=client_id).json())
    if pieces == LEFT_FOR_STAFF:
        return None
    if pieces and isinstance(pieces[-1], dict):
        return Seen(None, pieces[-1]["error"]["code"], client_id=client_id)
    return Seen("".join(pieces), "complete", client_id=client_id)


def as_events(api, connect, hang_ups):
    """Read `hang_ups[0]` events, resume for `hang_ups[1]` more, and so on; then read to the end."""
    events, connections = [], 0

    def read_some():
        nonlocal connections
        connections += 1
        with api.follow(events[-1].id) if events else connect() as stream:
            before = len(events)
            for event in islice(stream, hang_ups.pop() if hang_ups else None):
                events.append(event)
            return len(events) > before

    while not (events and events[-1].name in ("done", "error")):
        if not until_it_gets_through(read_some):
            assert not events, f"told that there is nothing more, before the reply's end: {events}"
            return None
    *body, last = events
    assert not [event for event in body if event.name in ("done", "error")]
    [turn_id] = {int(event.id.split(":")[0]) for event in events}
    return Seen(
        text_of(events), last.data.get("state") or last.data["code"], turn_id, resumed=connections > 1
    )


def walk_away(api, text, client_id):
    def post():
        with api.stream(text, client_id=client_id):
            pass

    until_it_gets_through(post)
