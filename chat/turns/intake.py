"""The one way in for a customer's message, whichever entry point it came by."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.utils import translation
from django.utils.translation import gettext as _
from opentelemetry import context

from chat import access, sessions
from chat.access import Customer
from chat.background import run_db, spawn
from chat.conf import conf
from chat.models import Message
from chat.orders.gateway import run_with_orders
from chat.photos.store import parse_ids
from chat.privacy import cards
from chat.refusals import Refusal, bad_request, signed_out
from chat.rendering import local
from chat.sessions import SignIn
from chat.text import clean_text
from chat.turns import hub, queue, runner
from chat.turns.queue import Accepted

T = TypeVar("T")

MAX_CLIENT_ID_LENGTH = 100


@dataclass(frozen=True)
class Checked:
    text: str
    client_id: str
    photo_ids: list[UUID]


def check_message(fields: dict[str, Any]) -> Checked:
    photo_ids = parse_ids(fields.get("photo_ids"))
    text, client_id = fields.get("text", "" if photo_ids else None), fields.get("client_id")
    if not isinstance(text, str):
        raise bad_request('"text" must be a string.')
    client_id = "" if client_id is None else client_id
    if not isinstance(client_id, str) or len(client_id) > MAX_CLIENT_ID_LENGTH or not client_id.isprintable():
        raise bad_request(
            f'"client_id" must be a printable string of at most {MAX_CLIENT_ID_LENGTH} characters.'
        )
    text = clean_text(text).strip()
    if not text.strip("\u200b\u200c\u200d\u2060\ufeff \n\t"):
        text = ""
    if not text and not photo_ids:
        raise Refusal(400, "empty_message", _("Please write a message first."))
    if len(text) > conf().max_message_length:
        raise too_long()
    return Checked(text, client_id, photo_ids)


def too_long() -> Refusal:
    message = _("This message is too long. The limit is %(limit)s characters.")
    return Refusal(413, "message_too_long", message % {"limit": local.number(conf().max_message_length)})


def send_message(
    sign_in: SignIn, conversation_id: UUID, message: Checked, origin: str
) -> asyncio.Task[Accepted]:
    return _admit(
        sign_in,
        conversation_id,
        _add_masked,
        message.text,
        message.client_id,
        origin,
        message.photo_ids,
    )


def _add_masked(customer: Customer, conversation_id: UUID, text: str, *details: Any) -> Accepted:
    # Before the transaction, because it may have to ask a shop's own order system.
    return queue.add_message(customer, conversation_id, cards.mask(text, customer), *details)


def try_again(sign_in: SignIn, conversation_id: UUID, origin: str) -> asyncio.Task[Accepted]:
    return _admit(sign_in, conversation_id, queue.try_again, origin)


async def stop(sign_in: SignIn, conversation_id: UUID, reply_id: int = 0) -> None:
    """A Stop that names its reply can be repeated or arrive late, and still stops no later one."""
    await act(sign_in, conversation_id, _stop, reply_id)


def _stop(customer: Customer, conversation_id: UUID, reply_id: int) -> None:
    conversation = access.conversation(customer, conversation_id)
    if not reply_id or conversation.messages.filter(pk=reply_id, state=Message.State.STREAMING).exists():
        queue.request_stop(conversation.pk)


async def act(sign_in: SignIn, conversation_id: UUID, action: Callable[..., T], *details: Any) -> T:
    """Anything else that a customer does to a conversation. It is done even if the caller goes away."""
    return await asyncio.shield(spawn(run_db(_as_customer(sign_in, conversation_id, action, *details))))


def _as_customer(
    sign_in: SignIn, conversation_id: UUID, action: Callable[..., T], *details: Any
) -> Callable[[], T]:
    language = translation.get_language()

    def checked() -> T:
        with translation.override(language):
            if sign_in.is_lasting and sessions.ended([sign_in]):
                raise signed_out()
            return action(sign_in.customer, conversation_id, *details)

    return checked


def _admit(
    sign_in: SignIn, conversation_id: UUID, store: Callable[..., Accepted], *details: Any
) -> asyncio.Task[Accepted]:
    """Works in a task of its own: a caller that goes away must not leave a stored turn unstarted.

    Await it through `asyncio.shield`.
    """
    if runner.draining:
        raise Refusal(
            503, "restarting", _("We are restarting. Please send it again in a moment."), retry_after=5
        )
    checked_store, trace_context = (
        _as_customer(sign_in, conversation_id, store, *details),
        context.get_current(),
    )

    async def admit() -> Accepted:
        context.attach(trace_context)
        accepted = await run_with_orders(checked_store)
        if accepted.job:
            runner.Run(accepted.job)
        hub.announce_change(conversation_id)
        return accepted

    return spawn(admit())
