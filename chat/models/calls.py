"""The log of what the model was asked and what it asked for."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from chat.models.conversations import Conversation, Turn
from chat.models.fields import OrderedJSONField


class ModelCall(models.Model):
    """One request to the Messages API; a retry is a call of its own."""

    class Purpose(models.TextChoices):
        REPLY = "reply"
        TITLE = "title"
        SUMMARY = "summary"
        CHECK = "check"

    purpose = models.CharField(max_length=20, choices=Purpose, default=Purpose.REPLY)
    # The cost stays on record when a conversation is erased.
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="model_calls")
    turn = models.ForeignKey(Turn, models.SET_NULL, null=True, related_name="model_calls", db_index=False)
    number = models.PositiveSmallIntegerField(help_text="Counts the turn's calls, retries included.")
    round = models.PositiveSmallIntegerField()
    model = models.CharField(max_length=100)
    prompt_version = models.CharField(max_length=12, help_text="A hash of the system prompt and the tools.")
    request_id = models.CharField(max_length=100, blank=True)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)
    first_token_ms = models.PositiveIntegerField("first token (ms)", null=True, blank=True)
    duration_ms = models.PositiveIntegerField("duration (ms)")
    stop_reason = models.CharField(max_length=50, blank=True)
    error = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    cache_creation_input_tokens = models.PositiveIntegerField("cache write tokens", default=0)
    cache_read_input_tokens = models.PositiveIntegerField("cache read tokens", default=0)
    cost = models.DecimalField("cost (US$)", max_digits=14, decimal_places=8, default=0)
    estimated = models.BooleanField(default=False, help_text="The call ended before it reported its usage.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["turn", "number"], name="chat_model_call_number")]
        indexes = [
            models.Index(fields=["purpose", "started_at"], name="chat_model_call_purpose"),
            models.Index(fields=["model", "started_at"], name="chat_model_call_model"),
            models.Index(fields=["started_at"], condition=~models.Q(error=""), name="chat_model_call_failed"),
        ]

    def __str__(self) -> str:
        return f"Model call {self.pk}"


class ToolCall(models.Model):
    class Outcome(models.TextChoices):
        RUNNING = "running"
        OK = "ok", "OK"
        NOT_FOUND = "not_found"
        NOT_YOURS = "not_yours", "Someone else's order"
        AMBIGUOUS = "ambiguous"
        INVALID = "invalid", "Invalid arguments"
        DECLINED = "declined"
        UNKNOWN_TOOL = "unknown_tool"
        ERROR = "error"
        INTERRUPTED = "interrupted"
        TIMED_OUT = "timed_out", "Timed out, outcome unknown"

    # The outcome stays on record when a conversation or a customer is erased.
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="tool_calls")
    turn = models.ForeignKey(Turn, models.SET_NULL, null=True, related_name="tool_calls")
    customer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="chat_tool_calls", db_index=False
    )
    round = models.PositiveSmallIntegerField()
    prefetch = models.BooleanField(
        default=False, help_text="The message named the order; the model did not ask."
    )
    name = models.CharField(max_length=100)
    ran_by = models.CharField(
        max_length=100, blank=True, help_text="Blank for our own tools. Ownership checks reach no others."
    )
    input = OrderedJSONField(default=dict, editable=False)
    result = models.TextField(blank=True, help_text="Exactly what the model was given.")
    # Null rather than blank, so that adding the column does not rewrite a log of millions of rows.
    late_result = models.TextField(  # noqa: DJ001
        null=True, blank=True, help_text="What the tool gave after the reply had stopped waiting for it."
    )
    outcome = models.CharField(max_length=12, choices=Outcome, default=Outcome.RUNNING)
    started_at = models.DateTimeField(default=timezone.now)
    duration_ms = models.PositiveIntegerField("duration (ms)", null=True, blank=True)

    class Meta:
        permissions = [("export_toolcall", "Can export tool calls")]
        # Every filter of the log, and tool with outcome, reads its newest rows straight from an index.
        indexes = [
            models.Index(fields=["started_at"], name="chat_tool_call_time"),
            models.Index(fields=["name", "started_at"], name="chat_tool_call_name"),
            models.Index(fields=["outcome", "started_at"], name="chat_tool_call_outcome"),
            models.Index(fields=["name", "outcome", "started_at"], name="chat_tool_call_name_outcome"),
            models.Index(
                fields=["started_at"], condition=models.Q(prefetch=True), name="chat_tool_call_prefetch"
            ),
            models.Index(
                fields=["name", "started_at"],
                condition=models.Q(prefetch=True),
                name="chat_tool_call_prefetch_name",
            ),
            models.Index(fields=["customer", "started_at"], name="chat_tool_call_customer"),
        ]

    def __str__(self) -> str:
        return f"{self.name} call {self.pk}"
