"""The transcript as a part of any staff page.

Put `open_transcript(...)` in the context as `transcript`, and include admin/transcript/head.html in the head
and admin/transcript/transcript.html in the body.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Count, Sum
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode

from chat import handoff
from chat.admin import readings
from chat.admin.log import name_of, timestamp
from chat.admin.transcript.entries import Entry, load_entries
from chat.admin.transcript.steps import ModelStep
from chat.models import Case, Conversation, Message, Reading
from chat.views.frames import as_id

PERMISSION = "chat.view_conversation"
MESSAGES_PER_PAGE = 40


def may_read(user: Any) -> bool:
    return bool(user.is_active and user.is_staff and user.has_perm(PERMISSION))


@dataclass(frozen=True)
class Transcript:
    conversation: Conversation
    entries: list[Entry]
    # The message that the page opens at.
    focus: str
    # Query strings, empty where there is no such page.
    earlier: str
    later: str

    @property
    def live_url(self) -> str:
        ids = [entry.bubble.id for entry in self.entries] or [0]
        address = reverse("admin:chat_conversation_live", args=[self.conversation.pk])
        return f"{address}?{urlencode({'first': ids[0], 'last': ids[-1]})}"

    @cached_property
    def case(self) -> Case | None:
        return handoff.newest_case(self.conversation.pk)

    @property
    def standing(self) -> str:
        return handoff.standing(self.case)

    def facts(self) -> dict[str, Any]:
        calls = self.conversation.model_calls
        totals = calls.aggregate(count=Count("pk"), cost=Sum("cost", default=0))
        return {
            "customer": name_of(self.conversation.customer),
            "started": timestamp(self.conversation.created_at),
            "cost": f"US${totals['cost']:.4f}",
            "model_calls": totals["count"],
            "orders": sorted(set(self.conversation.order_lookups.values_list("order_number", flat=True))),
            "side_calls": [ModelStep(call) for call in calls.filter(turn=None).order_by("pk")],
        }


def open_transcript(request: HttpRequest, conversation: Conversation, turn_id: int = 0) -> Transcript:
    """Checks the permission and records the reading. `?part=`, `?message=` and `?turn=` choose the place."""
    if not may_read(request.user):
        raise PermissionDenied
    readings.record(request.user, Reading.Action.TRANSCRIPT, [conversation.pk])
    # Parts count back from the newest, so that the live one is always full.
    rows = list(conversation.messages.order_by("-pk").values_list("pk", "turn_id"))
    turn_id, message_id = turn_id or as_id(request.GET.get("turn", "")), as_id(request.GET.get("message", ""))
    place = next(
        (index for index, (pk, turn) in enumerate(rows) if pk == message_id or turn == turn_id), None
    )
    last_part = max(len(rows) - 1, 0) // MESSAGES_PER_PAGE + 1
    part = min(as_id(request.GET.get("part", "")) or (place or 0) // MESSAGES_PER_PAGE + 1, last_part)
    shown = [pk for pk, _ in rows[(part - 1) * MESSAGES_PER_PAGE :][:MESSAGES_PER_PAGE]]

    def query(other: int) -> str:
        return (
            f"?{urlencode({**dict(request.GET.lists()), 'part': [str(other)]}, doseq=True)}"
            if 1 <= other <= last_part
            else ""
        )

    return Transcript(
        conversation,
        load_entries(conversation, Message.objects.filter(pk__in=shown)),
        focus="" if place is None else str(rows[place][0]),
        earlier=query(part + 1),
        later=query(part - 1),
    )
