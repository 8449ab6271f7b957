"""Gets one round from the model, retrying unseen while that is possible."""

import asyncio
import random
import time

from django.utils.translation import gettext as _

from chat import mail
from chat.background import run_db, spawn
from chat.claude.advice import advise
from chat.claude.errors import ClaudeError
from chat.claude.history import ApiMessage, closed_rounds, open_rounds
from chat.claude.options import options
from chat.claude.request import build_request
from chat.conf import conf
from chat.events import Status
from chat.tools import registry
from chat.turns import history, saving
from chat.turns.prompt import ANSWER_NOW, system_prompt
from chat.turns.reply import Call, Reply

MAX_ATTEMPTS = 4
ATTEMPTS_BEFORE_FALLBACK = 2
FIRST_WAIT = 0.5
LONGEST_WAIT = 30.0
# A shorter wait passes for ordinary thinking.
NOTICEABLE_WAIT = 1.0


class Caller:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._job = reply.job
        self._deadline = time.monotonic() + conf().turn_seconds
        self._model = options().model
        self._with_thinking = True
        self._rounds_closed = 0
        self._closed_history: list[ApiMessage] = []
        self._asked_again = False

    def close_rounds(self, then: ApiMessage) -> None:
        """From now on, send the rounds so far like an earlier reply, followed by this message."""
        self._rounds_closed = len(self._reply.rounds)
        self._closed_history = [*closed_rounds(self._reply.rounds), then]

    async def round(self, number: int, *, last: bool) -> Call:
        """Raises ClaudeError once the customer has seen text of a failed call, or retries are used up."""
        try:
            call = await self._call(number, last)
            if not self._asked_again and call.response.ended_without_text():
                self._asked_again = True
                self._reply.discard_call(call.text_before)
                # The same request would most likely get the same silence.
                self.close_rounds(ANSWER_NOW)
                call = await self._call(number, last)
        except ClaudeError as error:
            if error.trouble:
                # Apart from the reply, so that a stop cannot cancel it.
                spawn(run_db(_alert_staff, error, self._model))
            raise
        return call

    async def _call(self, number: int, last: bool) -> Call:
        attempt = 0
        while True:
            attempt += 1
            try:
                return await self._attempt(number, last)
            except ClaudeError as error:
                call = self._reply.calls[-1]
                if call.shown:
                    raise
                self._reply.discard_call(call.text_before)
                if self._fall_back(error, attempt):
                    attempt = 0
                elif attempt == MAX_ATTEMPTS or not (
                    await self._mend(error) or await self._wait(error, attempt)
                ):
                    raise

    async def _attempt(self, number: int, last: bool) -> Call:
        messages = [message for exchange in self._job.history for message in exchange.messages]
        messages += self._closed_history
        messages += open_rounds(self._reply.rounds[self._rounds_closed :], with_thinking=self._with_thinking)
        request = build_request(
            system_prompt(),
            registry.definitions(),
            messages,
            model=self._model,
            customer_id=self._job.customer.pk,
            container_id=self._reply.container_id,
            first_round=number == 1,
            last_round=last,
        )
        call = self._reply.begin_call(number, self._model)
        try:
            await call.make(request, self._reply.show)
        finally:
            self._reply.container_id = call.response.container or self._reply.container_id
        return call

    def _fall_back(self, error: ClaudeError, attempt: int) -> bool:
        """The fallback model keeps the rest of the turn; the next turn tries the main one again."""
        fallback = conf().fallback_model
        stays_overloaded = attempt >= ATTEMPTS_BEFORE_FALLBACK or error.retry_after > NOTICEABLE_WAIT
        if error.code != "overloaded" or not stays_overloaded or fallback in ("", self._model):
            return False
        self._model = fallback
        return True

    async def _mend(self, error: ClaudeError) -> bool:
        """Change the request if it was refused for something that we can leave out."""
        if error.rejects_thinking and self._with_thinking and self._reply.rounds:
            self._with_thinking = False
            return True
        if error.rejects_container and self._reply.container_id:
            # It has expired.
            self._reply.container_id = ""
            return True
        if error.rejects_image and history.has_images(self._job.history):
            job = self._job
            job.history = await run_db(history.drop_images, job.conversation, job.reply_id, job.history)
            self._with_thinking = False
            return True
        if error.rejects_length and len(self._job.history) > 1:
            tokens = sum(exchange.tokens for exchange in self._job.history) // 2
            self._job.history = await run_db(saving.trim_history, self._job, tokens)
            self._with_thinking = False
            return True
        return False

    async def _wait(self, error: ClaudeError, attempt: int) -> bool:
        seconds = max(error.retry_after, 0) + FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.5, 1)
        if not error.retryable or not seconds < min(LONGEST_WAIT, self._deadline - time.monotonic()):
            return False
        if seconds >= NOTICEABLE_WAIT:
            self._reply.feed.append(Status(_("The assistant is busy. Trying again…")))
        await asyncio.sleep(seconds)
        return True


def _alert_staff(error: ClaudeError, model: str) -> None:
    mail.alert_staff(
        "The assistant is out of service",
        f"{advise(error, model)}\n\nCustomers are told to look at their orders or talk to a person. "
        "`orderline check_claude` shows the cause.",
        key=f"claude-{error.trouble}",
    )
