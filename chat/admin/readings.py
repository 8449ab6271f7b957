"""The access log: who read or exported which conversation."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import admin
from django.utils import timezone

from chat.admin.filters import ByConversation, ByDate, pick
from chat.admin.log import Log, link, timestamp, transcript_url
from chat.models import Reading

# A page opens its stream again whenever its tab comes to the front.
SAME_VISIT = timedelta(minutes=10)


def record(reader: Any, action: str, conversation_ids: Iterable[UUID | None], detail: str = "") -> None:
    """Call it before the text goes out, so that nothing is shown if the record cannot be stored."""
    Reading.objects.bulk_create(
        Reading(
            reader_id=reader.pk,
            reader_name=reader.get_username(),
            action=action,
            conversation_id=conversation_id,
            detail=detail[:500],
        )
        for conversation_id in conversation_ids
    )


def record_watching(reader: Any, conversation_id: UUID) -> None:
    recent = Reading.objects.filter(conversation_id=conversation_id, at__gt=timezone.now() - SAME_VISIT)
    if (reader.pk, Reading.Action.LIVE) not in recent.values_list("reader_id", "action"):
        record(reader, Reading.Action.LIVE, [conversation_id])


@admin.register(Reading)
class ReadingAdmin(Log):
    time_field = "at"
    # The order of ids is that of time, and every index of the table ends in the id.
    ordering = ["-pk"]
    list_display = ["when", "reader_name", "action", "conversation", "detail"]
    list_display_links = None
    list_filter = [pick("action"), pick("reader_name", "reader"), ByConversation, ByDate]

    def when(self, reading: Reading) -> str:
        return timestamp(reading.at)

    def conversation(self, reading: Reading) -> str | None:
        read = reading.conversation_id
        return link(transcript_url(read), read) if read else None
