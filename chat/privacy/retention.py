"""Erases what is older than the operator wants to keep. Nothing calls it but the command."""

from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from chat.models import Case, Conversation, Message, Photo, Reading
from chat.orders import uploads
from chat.privacy import deleting, scrubbing, subjects
from chat.privacy.erasure import in_words

# The status too, as that is what PostgreSQL reads again after waiting for a conversation's lock.
_HAS_OPEN_CASE = Q(status__in=[Conversation.Status.WAITING, Conversation.Status.WITH_STAFF]) | Exists(
    Case.objects.open().filter(conversation=OuterRef("pk"))
)


def _idle(days: int) -> QuerySet[Conversation]:
    return Conversation.objects.filter(updated_at__lt=timezone.now() - timedelta(days=days))


def open_cases(days: int) -> QuerySet[Conversation]:
    """Old enough to go, but somebody still waits for an answer."""
    return _idle(days).filter(_HAS_OPEN_CASE)


def _expired(days: int) -> tuple[QuerySet[Conversation], QuerySet[Photo]]:
    unsent = Photo.objects.filter(message=None, created_at__lt=timezone.now() - timedelta(days=days))
    return _idle(days).exclude(_HAS_OPEN_CASE), unsent


def preview(days: int) -> dict[str, int]:
    conversations, unsent = _expired(days)
    return {
        "conversations": conversations.count(),
        "messages": Message.objects.filter(conversation__in=conversations).count(),
        "unsent photos": unsent.count(),
    }


def apply(days: int) -> dict[str, int]:
    conversations, unsent = _expired(days)
    erased = {
        "conversations": deleting.delete_conversations(conversations),
        "unsent photos": deleting.delete_photos(unsent),
    }
    uploads.forget_old()
    if any(erased.values()):
        subjects.record(None, Reading.Action.RETENTION, f"Older than {days} days: {in_words(erased)}")
        scrubbing.schedule()
    return erased
