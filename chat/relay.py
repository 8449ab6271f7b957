"""Carries the bus between processes through a channel layer, and notices when that loses something."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from channels.layers import get_channel_layer
from django.conf import settings
from django.utils.crypto import salted_hmac

from chat import bus
from chat.bus import PROCESS

logger = logging.getLogger(__name__)

LAYER = "chat"
BEAT_SECONDS = 1.0
# After this long without a beat, another process counts as gone, and our own line as broken.
SILENCE_SECONDS = 3.5
ANSWER_SECONDS = 0.5


@dataclass
class _Question:
    awaited: set[str]
    answers: list[Any] = field(default_factory=list)
    complete: asyncio.Event = field(default_factory=asyncio.Event)


_answerers: dict[str, Callable[..., Any]] = {}


def is_configured() -> bool:
    return LAYER in getattr(settings, "CHANNEL_LAYERS", {})


def answers(topic: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The function gives this process's answer when another one asks."""
    return lambda function: _answerers.setdefault(topic, function)


class Relay:
    def __init__(self) -> None:
        # By process: the number of its last batch, and when that came.
        self.peers: dict[str, tuple[int, float]] = {}
        # Set when news may have been lost, and cleared by whoever has caught up from the database.
        self.missed_since: float | None = None
        self._outbox: list[tuple[str, dict[str, Any]]] = []
        self._has_mail = asyncio.Event()
        self._sent = 0
        self._echo_at = time.monotonic()
        self._deaf_until = 0.0
        self._questions: dict[str, _Question] = {}
        # Redis shares its channels between database numbers, and so between shops.
        # We speak in the first group and listen in all: during a change of key, processes differ.
        self._groups = [
            "orderline." + salted_hmac("chat.relay", "group", key, algorithm="sha256").hexdigest()[:32]
            for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
        ]

    def send(self, topic: str, fields: dict[str, Any]) -> None:
        self._outbox.append((topic, fields))
        self._has_mail.set()

    async def ask(self, topic: str, **fields: Any) -> list[Any] | None:
        """Every other process's answer, or None if one of them cannot be heard."""
        return await self._ask(set(self.peers), topic, fields) if self.peers else []

    async def is_working(self) -> bool:
        return await self._ask({PROCESS}, "", {}, seconds=2) is not None

    async def _ask(
        self, awaited: set[str], topic: str, fields: dict[str, Any], seconds: float = ANSWER_SECONDS
    ) -> list[Any] | None:
        key = secrets.token_hex(8)
        question = self._questions[key] = _Question(awaited)
        self.send("?", {"key": key, "topic": topic, "fields": fields})
        try:
            async with asyncio.timeout(seconds):
                await question.complete.wait()
            return question.answers
        except TimeoutError:
            return None
        finally:
            del self._questions[key]

    async def run(self) -> None:
        layer = get_channel_layer(LAYER)
        while True:
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    channel = await layer.new_channel()
                    for group in self._groups:
                        await layer.group_add(group, channel)
                self._echo_at = self._deaf_until = time.monotonic()
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._speak(layer))
                    tasks.create_task(self._listen(layer, channel))
            except Exception as error:
                cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
                logger.warning("The line to other processes is down: %r", cause)
            self._note_loss(self._echo_at)
            if self._outbox:
                # The skipped number tells the others that they have missed something.
                self._outbox.clear()
                self._sent += 1
            with suppress(Exception):
                async with asyncio.timeout(SILENCE_SECONDS):
                    await layer.flush()
            await asyncio.sleep(BEAT_SECONDS / 2)

    async def _speak(self, layer: Any) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._has_mail.clear()
            batch, self._outbox = self._outbox, []
            self._sent += 1
            # As JSON, because a tool's arguments can hold numbers that the layer's own format cannot.
            message = {"type": "batch", "from": PROCESS, "number": self._sent, "news": json.dumps(batch)}
            async with asyncio.timeout(SILENCE_SECONDS):
                await layer.group_send(self._groups[0], message)
            beat = loop.call_later(BEAT_SECONDS, self._has_mail.set)
            await self._has_mail.wait()
            beat.cancel()

    async def _listen(self, layer: Any, channel: str) -> None:
        while True:
            # We hear our own beats, so silence means that the line is dead.
            async with asyncio.timeout(SILENCE_SECONDS):
                message = await layer.receive(channel)
            sender = message["from"]
            self._count(sender, message["number"])
            if sender != PROCESS or self._questions:
                for topic, fields in json.loads(message["news"]):
                    self._hear(sender, topic, fields)

    def _count(self, sender: str, number: int) -> None:
        now = time.monotonic()
        if sender == PROCESS:
            self._echo_at = now
            for peer, (_, heard_at) in list(self.peers.items()):
                # Not while we were deaf ourselves: it may well be alive, and have an audience.
                if now - max(heard_at, self._deaf_until) > SILENCE_SECONDS:
                    del self.peers[peer]
                    self._note_loss(heard_at)
            return
        last, heard_at = self.peers.get(sender, (0, now))
        if number != last + 1:
            self._note_loss(heard_at)
        if not last:
            # A newcomer should know of us at once.
            self._has_mail.set()
        self.peers[sender] = number, now

    def _note_loss(self, since: float) -> None:
        self.missed_since = min(since, self.missed_since or since)

    def _hear(self, sender: str, topic: str, fields: dict[str, Any]) -> None:
        if topic == "?" and sender != PROCESS:
            if answerer := _answerers.get(fields["topic"]):
                self.send("!", {"key": fields["key"], "answer": answerer(**fields["fields"])})
        elif topic in ("?", "!"):
            question = self._questions.get(fields["key"])
            if question and sender in question.awaited:
                question.awaited.remove(sender)
                question.answers.append(fields.get("answer"))
                if not question.awaited:
                    question.complete.set()
        elif sender != PROCESS:
            bus.deliver(topic, fields)


# None in a process that stands alone.
current: Relay | None = None


async def keep_running() -> None:
    global current
    if is_configured():
        current = Relay()
        bus.forward = current.send
        await current.run()


async def ask(topic: str, **fields: Any) -> list[Any] | None:
    return await current.ask(topic, **fields) if current else []
