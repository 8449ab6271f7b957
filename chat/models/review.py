"""What staff need in order to check the assistant's work, and the record of their reading."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from chat.models.calls import ToolCall
from chat.models.conversations import Conversation, Turn

MAX_NOTE_LENGTH = 2000


class OrderLookup(models.Model):
    """A tool result showed this order. Kept by number, because a shop may bring its own order tables."""

    order_number = models.CharField(max_length=64, db_index=True)
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="order_lookups")
    tool_call = models.ForeignKey(ToolCall, models.CASCADE, related_name="order_lookups")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Lookup of {self.order_number}"


class Reason(models.TextChoices):
    """Each value names a field of `Review`."""

    THUMBS_DOWN = "thumbs_down", "Thumbs down"
    TOOL_ERROR = "tool_error", "Tool error"
    NOT_YOURS = "not_yours", "Someone else's order"
    FAILED = "failed", "Failed reply"


class Review(models.Model):
    """A reply that a person should look at, once, however many reasons there are."""

    class Verdict(models.TextChoices):
        FINE = "fine", "Fine"
        WRONG = "wrong", "Wrong answer"
        UNHELPFUL = "unhelpful", "Unhelpful"
        FAULT = "fault", "Technical fault"
        MISUSE = "misuse", "Misuse"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="reviews")
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="reviews")
    thumbs_down = models.BooleanField(default=False)
    tool_error = models.BooleanField(default=False)
    not_yours = models.BooleanField(default=False)
    failed = models.BooleanField(default=False)
    queued_at = models.DateTimeField("queued", default=timezone.now)
    # Blank while it waits.
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True, db_index=True)
    note = models.TextField(blank=True, max_length=MAX_NOTE_LENGTH)
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="chat_reviews"
    )
    reviewed_at = models.DateTimeField("reviewed", null=True, blank=True)

    class Meta:
        verbose_name_plural = "review queue"
        default_permissions = ("view", "change")
        constraints = [
            models.UniqueConstraint(
                fields=["turn"], condition=models.Q(verdict=""), name="chat_one_waiting_review"
            )
        ]

    def __str__(self) -> str:
        return f"Review {self.pk}"

    @property
    def reasons(self) -> list[Reason]:
        return [reason for reason in Reason if getattr(self, reason.value)]


class Reading(models.Model):
    """Who read or exported what. It holds no customer's text, and outlives conversation and reader."""

    class Action(models.TextChoices):
        TRANSCRIPT = "transcript", "Read a transcript"
        LIVE = "live", "Watched a transcript"
        SEARCH = "search", "Searched transcripts"
        TOOL_RESULT = "tool_result", "Read a tool result"
        TRANSCRIPT_EXPORT = "transcript_export", "Exported a transcript"
        TOOL_EXPORT = "tool_export", "Exported tool calls"
        CUSTOMER_EXPORT = "customer_export", "Exported a customer"
        ERASURE = "erasure", "Erased a customer"
        ERASURE_DECLINED = "erasure_declined", "Declined an erasure"
        RETENTION = "retention", "Erased old conversations"

    at = models.DateTimeField("when", default=timezone.now, db_index=True)
    reader = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    reader_name = models.CharField("who", max_length=254, db_index=True)
    action = models.CharField(max_length=20, choices=Action, db_index=True)
    conversation_id = models.UUIDField("conversation", null=True, blank=True, db_index=True)
    detail = models.CharField(max_length=500, blank=True)

    class Meta:
        verbose_name = "access record"
        verbose_name_plural = "access log"
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"Access record {self.pk}"
