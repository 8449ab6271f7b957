"""The staff's side of a handoff. Callers check the permission; each function locks the conversation."""

from datetime import timedelta
from typing import Any, TypeAlias
from uuid import UUID

from django.db import transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from chat import cases, mail
from chat.conf import conf
from chat.models import Case, Conversation, Mail, Message, Note
from chat.privacy import cards
from chat.refusals import Refusal, bad_request, not_found
from chat.text import clean_text
from chat.turns import prompt, queue

# An instance of the project's user model.
Agent: TypeAlias = Any

# A customer who is there has seen the reply by then, and the email is dropped.
MAIL_DELAY = timedelta(seconds=15)


@transaction.atomic
def claim(agent: Agent, conversation_id: UUID, *, take_over: bool = False, case_id: int = 0) -> Case:
    """Silences the assistant. Of two agents who claim at once, the second is refused.

    With `case_id`, it claims that case or nothing. Without, it opens one if none is open.
    """
    conversation = _lock(conversation_id)
    _require_open(conversation, case_id)
    return _claim(agent, conversation, take_over)


@transaction.atomic
def reply(agent: Agent, conversation_id: UUID, text: str, client_id: str = "") -> Message:
    """Claims the case if nobody has. A repeated `client_id` makes one message."""
    conversation = _lock(conversation_id)
    text = _checked(text, conversation)
    # No customer can send a line break in an id, so none can collide with ours.
    client_id = client_id and f"staff\n{clean_text(client_id)[:80]}"
    if client_id and (earlier := conversation.messages.filter(client_id=client_id).first()):
        return earlier
    _claim(agent, conversation, take_over=False)
    _tell_customer(conversation)
    return conversation.messages.create(
        role=Message.Role.STAFF,
        author=agent,
        text=text,
        content=[prompt.staff_message(text)],
        client_id=client_id,
    )


@transaction.atomic
def resolve(agent: Agent, conversation_id: UUID, *, case_id: int = 0) -> None:
    conversation = _lock(conversation_id)
    if conversation.has_open_case:
        _require_open(conversation, case_id)
        case = _claim(agent, conversation, take_over=False)
        case.outcome, case.closed_at = Case.Outcome.RESOLVED, timezone.now()
        case.save(update_fields=["outcome", "closed_at"])
        cases.set_status(conversation, Conversation.Status.RESOLVED)


@transaction.atomic
def add_note(agent: Agent, conversation_id: UUID, text: str) -> Note:
    """Claims nothing, and the customer's page does not stir. The same note twice in a row is one."""
    conversation = _lock(conversation_id)
    text, notes = _checked(text, conversation), conversation.notes
    if (last := notes.last()) and (last.author_id, last.text) == (agent.pk, text):
        return last
    note = notes.create(author=agent, text=text)
    cases.announce_to_staff()
    return note


def _lock(conversation_id: UUID) -> Conversation:
    if conversation := queue.lock(conversation_id):
        return conversation
    raise not_found()


def _require_open(conversation: Conversation, case_id: int) -> None:
    """The agent's page may be behind: the customer can withdraw, and ask again."""
    if case_id and not conversation.cases.open().filter(pk=case_id).exists():
        raise Refusal(409, "closed", "This case was closed in the meantime.")


def _checked(text: str, conversation: Conversation) -> str:
    if not (text := clean_text(text).strip()):
        raise bad_request("Write something first.")
    if len(text) > conf().max_message_length:
        raise Refusal(413, "message_too_long", f"The limit is {conf().max_message_length:,} characters.")
    return cards.mask(text, conversation.customer)


def _claim(agent: Agent, conversation: Conversation, take_over: bool) -> Case:
    case = conversation.cases.open().first() or Case(conversation=conversation, opened_by=Case.OpenedBy.STAFF)
    if case.agent_id not in (None, agent.pk) and not take_over:
        raise Refusal(409, "claimed", f"{case.agent} has claimed this case.")
    case.agent, case.claimed_at = agent, case.claimed_at or timezone.now()
    # The summary is written without the lock.
    case.save(update_fields=["agent", "claimed_at"] if case.pk else None)
    queue.request_stop(conversation.pk)
    cases.set_status(conversation, Conversation.Status.WITH_STAFF)
    return case


def _tell_customer(conversation: Conversation) -> None:
    if Mail.objects.filter(conversation=conversation).exists():
        return
    with translation.override(conversation.language or None):
        names = {
            "shop": conf().shop_name,
            "link": mail.link(reverse("chat:conversation", args=[conversation.pk])),
        }
        mail.queue(
            [mail.address_of(conversation.customer)],
            _("%(shop)s has replied to you") % names,
            _("Someone at %(shop)s has replied in your support chat. Read it here:\n\n%(link)s\n") % names,
            about=conversation,
            delay=MAIL_DELAY,
        )
