"""Customers on the wire: a script that uses the HTTP API, and a page that holds a socket or a stream."""

import json
import re
import secrets
from contextlib import ExitStack, contextmanager
from html import unescape
from typing import NamedTuple

import httpx2
from django.test import Client
from websockets.sync.client import connect

from tests.support.waiting import PATIENCE

SSE = {"Accept": "text/event-stream"}


class Event(NamedTuple):
    id: str
    name: str
    data: dict


def session_cookie(user):
    client = Client()
    client.force_login(user)
    return client.cookies["sessionid"].value


def sse_fields(response):
    """Each message of an event stream as its fields. Lines end at LF only."""
    pending = b""
    for chunk in response.iter_bytes():
        *messages, pending = (pending + chunk).split(b"\n\n")
        for message in messages:
            fields = {}
            for line in message.decode().split("\n"):
                name, _, value = line.partition(":")
                value = value.removeprefix(" ")
                fields[name] = f"{fields[name]}\n{value}" if name in fields else value
            yield fields


def events_of(response):
    assert response.status_code == 200, response.read()
    for fields in sse_fields(response):
        if "event" in fields:
            yield Event(fields["id"], fields["event"], json.loads(fields["data"]))


def text_of(events):
    text = ""
    for event in events:
        if event.name in ("delta", "reset"):
            text = (text if event.name == "delta" else "") + event.data["text"]
    return text


def read_until(events, text):
    seen = []
    while text not in text_of(seen):
        seen.append(next(events))
    return seen


class Script:
    """Uses the HTTP API as one user. Most methods act on `self.id`, the conversation made on first use."""

    def __init__(self, url, user=None):
        self.url = url
        self.csrf = secrets.token_hex(16)
        self.cookies = {"csrftoken": self.csrf, **({"sessionid": session_cookie(user)} if user else {})}
        self.http = httpx2.Client(
            base_url=url,
            cookies=self.cookies,
            headers={"X-CSRFToken": self.csrf},
            timeout=PATIENCE,
            trust_env=False,
            # Plain HTTP only; loading the system's certificates would be most of a test's time.
            verify=False,
        )
        self._id = None
        self._open = ExitStack()

    @property
    def id(self):
        return self._id or self.new_conversation()

    @id.setter
    def id(self, conversation_id):
        self._id = str(conversation_id)

    def new_conversation(self):
        self._id = self.http.post("/api/conversations/").json()["id"]
        return self._id

    def path(self, tail=""):
        return f"/api/conversations/{self.id}/{tail}"

    def post(self, text, headers=None, query="", **fields):
        # Encoded here, because half an emoji can only be sent escaped.
        body = json.dumps({"text": text, **fields})
        return self.http.post(self.path("messages/") + query, content=body, headers=headers)

    def ask(self, text="Hello", **fields):
        return self.post(text, {"Accept": "application/json"}, **fields).json()

    def send_async(self, text="Hello", **fields):
        response = self.post(text, {"Prefer": "respond-async"}, **fields)
        assert response.status_code == 202, response.text
        return response

    @contextmanager
    def stream(self, text="Hello", **fields):
        with self.http.stream(
            "POST", self.path("messages/"), json={"text": text, **fields}, headers=SSE
        ) as reply:
            yield iter(()) if reply.status_code == 202 else events_of(reply)

    def events(self, text="Hello", **fields):
        with self.stream(text, **fields) as events:
            return list(events)

    @contextmanager
    def follow(self, last_event_id=None):
        headers = {"Last-Event-ID": last_event_id} if last_event_id else {}
        with self.http.stream("GET", self.path("events/"), headers=headers) as response:
            yield iter(()) if response.status_code == 204 else events_of(response)

    def stop(self):
        assert self.http.post(self.path("stop/")).status_code == 200

    def messages(self):
        return self.http.get(self.path()).json()["messages"]

    def bubbles(self):
        return [(message["role"], message["text"], message["state"]) for message in self.messages()]

    def socket(self, origin=None, query="", **options):
        return connect(
            f"{self.url.replace('http', 'ws')}/ws/c/{self.id}/?{query}",
            origin=origin or self.url,
            additional_headers={
                "Cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())
            },
            proxy=None,
            open_timeout=PATIENCE,
            **options,
        )

    def page(self, transport="socket", after=0, language=""):
        page = {"socket": SocketPage, "stream": StreamPage}[transport](self, after, language)
        self._open.callback(page.drop)
        return page

    def close(self):
        self._open.close()
        self.http.close()


class Page:
    """What a browser tab does on the wire. `seen` is all the markup that it was sent."""

    def __init__(self, script, after, language):
        self.script = script
        self.page_id = secrets.token_hex(4)
        self.query = f"page={self.page_id}&after={after}&lang={language}"
        self.seen = ""
        self._open = ExitStack()

    def send(self, text, **fields):
        return self.act({"text": text, **fields})

    @property
    def words(self):
        return unescape(re.sub(r"<[^>]*>", "", self.seen))

    def wait_for(self, text):
        while text not in self.seen and text not in self.words:
            self.read()

    def report(self, state):
        response = self.script.http.post(
            f"/c/{self.script.id}/tab/", data={"state": state, "page": self.page_id}
        )
        assert response.status_code == 204

    def drop(self):
        self._open.close()

    def close_tab(self):
        self.report("unloaded")
        self.drop()


class SocketPage(Page):
    def __init__(self, script, after, language):
        super().__init__(script, after, language)
        self.socket = self._open.enter_context(script.socket(query=self.query, max_size=None, max_queue=None))

    def read(self):
        message = self.socket.recv(PATIENCE)
        if message.startswith("{"):
            return json.loads(message)
        self.seen += message
        return None

    def act(self, fields):
        self.socket.send(json.dumps(fields))
        return self.receipt()

    def receipt(self):
        while (receipt := self.read()) is None:
            pass
        return receipt


class StreamPage(Page):
    def __init__(self, script, after, language):
        super().__init__(script, after, language)
        self.response = self._open.enter_context(
            script.http.stream("GET", f"/c/{script.id}/live/?{self.query}")
        )
        self.messages = sse_fields(self.response)

    def read(self):
        self.seen += next(self.messages).get("data", "")

    def act(self, fields):
        path = f"/c/{self.script.id}/act/?{self.query}"
        return self.script.http.post(path, content=json.dumps(fields)).json()
