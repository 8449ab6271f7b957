"""The staff's side of a handoff. Callers check the permission; each function locks the conversation."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeAlias
from uuid import UUID

from django.db import transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from chat import cases, mail
from chat.conf import conf
from chat.fingerprints import fingerprint
from chat.models import Case, Conversation, Mail, Message, Note
from chat.privacy import cards
from chat.refusals import Question, Refusal, bad_request, not_found
from chat.text import clean_text
from chat.turns import prompt, queue

# An instance of the project's user model.
Agent: TypeAlias = Any

# A customer who is there has seen the reply by then, and the email is dropped.
MAIL_DELAY = timedelta(seconds=15)


@dataclass(frozen=True)
class Seen:
    """What the agent's page showed. A caller that has no page gives none, and acts on whatever it finds."""

    # The `standing` of the conversation's newest case.
    standing: str
    # The newest message that has been on the screen.
    message_id: int = 0
    # The fingerprint of the masked text that the agent agreed to.
    masked: str = ""


def standing(case: Case | None) -> str:
    """The fingerprint of which case it is, who has it and whether it is closed."""
    return fingerprint(case and (case.pk, case.agent_id, case.outcome))


def newest_case(conversation_id: UUID) -> Case | None:
    return Case.objects.filter(conversation_id=conversation_id).order_by("pk").last()


@transaction.atomic
def claim(agent: Agent, conversation_id: UUID, *, take_over: bool = False, seen: Seen | None = None) -> Case:
    """Silences the assistant, and opens a case if none is open. Of two at once, the second is refused."""
    conversation = _lock(conversation_id)
    case = newest_case(conversation_id)
    if not _is_with(agent, case) and _is_behind(seen, case):
        raise _what_happened(case)
    return _claim(agent, conversation, take_over)


@transaction.atomic
def reply(
    agent: Agent, conversation_id: UUID, text: str, client_id: str = "", *, seen: Seen | None = None
) -> Message:
    """Claims the case if nobody has. A repeated `client_id` makes one message."""
    conversation = _lock(conversation_id)
    typed = _checked(text)
    # No customer can send a line break in an id, so none can collide with ours.
    client_id = client_id and f"staff\n{clean_text(client_id)[:80]}"
    if client_id and (earlier := conversation.messages.filter(client_id=client_id).first()):
        return earlier
    case = newest_case(conversation_id)
    if not _is_with(agent, case) and _is_behind(seen, case):
        if (news := _what_happened(case)).code == "claimed":
            raise news
        choice = "Claim it and send" if conversation.has_open_case else "Open a new case and send"
        raise Question(news.code, f"Not sent. {news.message}", choice=choice, answer={"seen": standing(case)})
    text = cards.mask(typed, conversation.customer)
    _agree_on_mask(typed, text, seen, "The customer would get:", "Send it masked")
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
def resolve(agent: Agent, conversation_id: UUID, *, seen: Seen | None = None) -> None:
    conversation = _lock(conversation_id)
    if not conversation.has_open_case:
        return
    if _is_behind(seen, case := newest_case(conversation_id)):
        raise _what_happened(case)
    if seen and conversation.messages.filter(role=Message.Role.CUSTOMER, pk__gt=seen.message_id).exists():
        raise Refusal(409, "unread", "Not resolved. Read the customer's newest message first.")
    case = _claim(agent, conversation, take_over=False)
    case.outcome, case.closed_at = Case.Outcome.RESOLVED, timezone.now()
    case.save(update_fields=["outcome", "closed_at"])
    cases.set_status(conversation, Conversation.Status.RESOLVED)


@transaction.atomic
def add_note(agent: Agent, conversation_id: UUID, text: str, *, seen: Seen | None = None) -> Note:
    """Claims nothing, and the customer's page does not stir. The same note twice in a row is one."""
    conversation = _lock(conversation_id)
    typed, notes = _checked(text), conversation.notes
    text = cards.mask(typed, conversation.customer)
    _agree_on_mask(typed, text, seen, "The note would read:", "Save it masked")
    if (last := notes.last()) and (last.author_id, last.text) == (agent.pk, text):
        return last
    note = notes.create(author=agent, text=text)
    cases.announce_to_staff()
    return note


def _lock(conversation_id: UUID) -> Conversation:
    if conversation := queue.lock(conversation_id):
        return conversation
    raise not_found()


def _is_with(agent: Agent, case: Case | None) -> bool:
    return bool(case and not case.outcome and case.agent_id == agent.pk)


def _is_behind(seen: Seen | None, case: Case | None) -> bool:
    return seen is not None and seen.standing != standing(case)


def _what_happened(case: Case | None) -> Refusal:
    if case is None:
        return Refusal(409, "stale", "This page is out of date. Reload it.")
    if case.outcome == Case.Outcome.WITHDRAWN:
        return Refusal(409, "closed", "The customer withdrew their request in the meantime.")
    if case.outcome:
        return Refusal(409, "closed", f"{case.agent or 'A colleague'} resolved this case in the meantime.")
    if case.agent:
        return _claimed(case)
    return Refusal(409, "waiting", "The customer has asked for a person in the meantime.")


def _claimed(case: Case) -> Refusal:
    return Refusal(409, "claimed", f"{case.agent} has claimed this case.")


def _checked(text: str) -> str:
    if not (text := clean_text(text).strip()):
        raise bad_request("Write something first.")
    if len(text) > conf().max_message_length:
        raise Refusal(413, "message_too_long", f"The limit is {conf().max_message_length:,} characters.")
    return text


def _agree_on_mask(typed: str, masked: str, seen: Seen | None, result: str, choice: str) -> None:
    if seen and masked != typed and seen.masked != fingerprint(masked):
        message = f"This holds what looks like a card number, which is never stored. {result}"
        raise Question(
            "masked", message, choice=choice, answer={"masked": fingerprint(masked)}, preview=masked
        )


def _claim(agent: Agent, conversation: Conversation, take_over: bool) -> Case:
    case = conversation.cases.open().first() or Case(conversation=conversation, opened_by=Case.OpenedBy.STAFF)
    if case.agent_id not in (None, agent.pk) and not take_over:
        raise _claimed(case)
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
