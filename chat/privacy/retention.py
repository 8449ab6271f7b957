"""Erases what is older than the operator wants to keep. Nothing calls it but the command."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from chat.models import Conversation, Message, Photo, Reading
from chat.orders import uploads
from chat.privacy import deleting, scrubbing, subjects
from chat.privacy.erasure import in_words
from chat.stats import rollup


def _expired(days: int) -> tuple[QuerySet[Conversation], QuerySet[Photo]]:
    cutoff = timezone.now() - timedelta(days=days)
    return (
        Conversation.objects.filter(updated_at__lt=cutoff),
        Photo.objects.filter(message=None, created_at__lt=cutoff),
    )


def preview(days: int) -> dict[str, int]:
    conversations, unsent = _expired(days)
    waiting = [Conversation.Status.WAITING, Conversation.Status.WITH_STAFF]
    return {
        "conversations": conversations.count(),
        "messages": Message.objects.filter(conversation__in=conversations).count(),
        "open cases": conversations.filter(status__in=waiting).count(),
        "unsent photos": unsent.count(),
    }


def apply(days: int) -> dict[str, int]:
    # The dashboard keeps only what it has counted.
    while rollup.advance():
        pass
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
