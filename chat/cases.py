"""The customer's side of a handoff. None of it needs the model, so no limit or outage can stop it."""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from chat import access, alerts, bus, hours, mail, rows
from chat.access import Customer
from chat.conf import conf
from chat.models import Case, Conversation, Mail
from chat.models.cases import MAX_REASON_LENGTH
from chat.refusals import Refusal

Status = Conversation.Status

# Each one emails the staff.
MAX_CASES_PER_HOUR = 10

_ENDED: dict[str, str] = {
    Case.Outcome.RESOLVED: "Staff have closed an earlier case in this conversation.",
    Case.Outcome.WITHDRAWN: "The customer withdrew their request for a person, and is not waiting for one.",
}


def announce_to_staff() -> None:
    bus.publish_on_commit("inbox")


def waiting_alert(conversation_id: UUID) -> str:
    return f"waiting {conversation_id}"


def set_status(conversation: Conversation, status: str) -> None:
    if status != Status.WAITING:
        alerts.settle(waiting_alert(conversation.pk))
    conversation.status, conversation.updated_at = status, timezone.now()
    conversation.save(update_fields=["status", "updated_at"])
    bus.publish_on_commit("changed", conversation=str(conversation.pk))
    announce_to_staff()


@transaction.atomic
def request(
    customer: Customer, conversation_id: UUID, reason: str = "", opened_by: str = Case.OpenedBy.CUSTOMER
) -> Conversation:
    """Asking again while a case is open changes nothing."""
    conversation = access.conversation(customer, conversation_id, lock=True)
    if conversation.has_open_case:
        return conversation
    recent = Case.objects.filter(
        conversation__customer_id=customer.pk, opened_at__gt=timezone.now() - timedelta(hours=1)
    )
    if recent.count() >= MAX_CASES_PER_HOUR:
        message = _("You have asked for a person many times. Please wait a while before you ask again.")
        raise Refusal(429, "too_many_handoffs", message, retry_after=3600)
    case = conversation.cases.create(opened_by=opened_by, reason=reason[:MAX_REASON_LENGTH], summary_due=True)
    conversation.title = conversation.title or _("Talk to a person")
    conversation.language = translation.get_language() or ""
    conversation.save(update_fields=["title", "language"])
    set_status(conversation, Status.WAITING)
    # Only a link: a copy of the customer's words in a mailbox would be out of erasure's reach.
    mail.alert_staff(
        f"A customer asked for a person (case {case.pk})",
        key=waiting_alert(conversation.pk),
        path=reverse("admin:chat_case_change", args=[case.pk]),
        permission="chat.view_case",
    )
    return conversation


@transaction.atomic
def withdraw(customer: Customer, conversation_id: UUID) -> Conversation:
    conversation = access.conversation(customer, conversation_id, lock=True)
    if conversation.status == Status.WITH_STAFF:
        raise with_staff()
    if conversation.status == Status.WAITING:
        conversation.cases.open().update(outcome=Case.Outcome.WITHDRAWN, closed_at=timezone.now())
        set_status(conversation, Status.ASSISTANT)
    return conversation


def with_staff() -> Refusal:
    return Refusal(409, "with_staff", _("A person has already taken over this conversation."))


def note_customer_message(conversation: Conversation) -> None:
    if conversation.status == Status.WAITING:
        # Many ask for a person first and say why afterwards.
        conversation.cases.open().update(summary_due=True)
    if conversation.has_open_case:
        announce_to_staff()


def mark_seen(customer: Customer, conversation_id: UUID) -> None:
    """The customer has read what staff wrote, and so needs no email about it."""
    Mail.objects.filter(conversation_id=access.conversation(customer, conversation_id).pk).delete()


def expectation_for_the_model() -> str:
    opening = hours.next_opening(conf().opening_hours)
    if opening is None:
        return "Staff will answer in this chat. How long that takes is not known."
    return f"Staff are away, and will answer in this chat from {opening:%A, %Y-%m-%d, %H:%M %Z}."


def state_for_the_model(conversation: Conversation) -> str:
    match conversation.status:
        case Status.WAITING:
            return f"The customer is waiting for a person. {expectation_for_the_model()}"
        case Status.WITH_STAFF:
            return "The customer wrote this message to the staff."
        case Status.RESOLVED:
            return "Staff have handled the case above and closed it. You answer again."
    # Only the latest context block holds, so each has to say it.
    last = rows.values(Case, "outcome", last=True, conversation_id=conversation.pk)
    return _ENDED.get(last[0][0], "") if last else ""
