import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone

from chat import rows
from chat.models.fields import OrderedJSONField

MAX_TITLE_LENGTH = 120


class Topic(models.TextChoices):
    ORDER_STATUS = "order_status"
    DELIVERY_PROBLEM = "delivery_problem"
    DAMAGED_OR_WRONG = "damaged_or_wrong"
    RETURN_OR_REFUND = "return_or_refund"
    CHANGE_OR_CANCEL = "change_or_cancel"
    PAYMENT = "payment"
    PRODUCT = "product"
    ACCOUNT = "account"
    OTHER = "other"


class Conversation(models.Model):
    class Status(models.TextChoices):
        ASSISTANT = "assistant"
        WAITING = "waiting"
        WITH_STAFF = "with_staff"
        RESOLVED = "resolved"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    customer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="chat_conversations", db_index=False
    )
    title = models.CharField(max_length=MAX_TITLE_LENGTH, blank=True)
    # The customer chose the title, so no automatic one may replace it.
    renamed = models.BooleanField(default=False, editable=False)
    # Off the customer's list, until `updated_at` passes this.
    removed_at = models.DateTimeField(null=True, blank=True, editable=False)
    status = models.CharField(max_length=12, choices=Status, default=Status.ASSISTANT)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    updated_at = models.DateTimeField(default=timezone.now, editable=False, db_index=True)
    # The model is sent messages from this id on. Stored, so that a trimmed prefix stays cacheable.
    history_start = models.BigIntegerField(default=0, editable=False)
    topic = models.CharField(max_length=20, choices=Topic, blank=True)
    # Of the page or script that the customer last wrote from, for emails.
    language = models.CharField(max_length=15, blank=True, editable=False)
    # Where the API keeps this conversation's files for code execution.
    container_id = models.CharField(max_length=200, blank=True, editable=False)
    # It tried other people's orders more than once.
    flagged = models.BooleanField(default=False, editable=False)

    class Meta:
        permissions = [("export_conversation", "Can export transcripts")]
        indexes = [
            models.Index(fields=["customer", "-updated_at"], name="chat_conversation_recent"),
            models.Index(fields=["status", "updated_at"], name="chat_conversation_status"),
            models.Index(fields=["topic", "updated_at"], name="chat_conversation_topic"),
            models.Index(
                fields=["updated_at"], condition=models.Q(flagged=True), name="chat_conversation_flagged"
            ),
        ]

    def __str__(self) -> str:
        return self.title or str(self.id)

    @property
    def has_open_case(self) -> bool:
        return self.status in (self.Status.WAITING, self.Status.WITH_STAFF)

    def suggest_title(self, title: str) -> None:
        """Store an automatic title, unless the customer has chosen one, even since this row was read."""
        if rows.update(type(self), {"pk": self.pk, "renamed": False}, title=title[:MAX_TITLE_LENGTH]):
            self.title = title[:MAX_TITLE_LENGTH]


class TurnQuerySet(models.QuerySet["Turn"]):
    def unfinished(self) -> "TurnQuerySet":
        return self.filter(lease_until__isnull=False)


class Turn(models.Model):
    """The work of answering one or more customer messages with one reply."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"

    class Origin(models.TextChoices):
        PAGE = "page"
        REQUEST = "request", "API request that waits"
        BACKGROUND = "background", "API request that does not wait"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="turns")
    # The conversation's customer, so that counting their running replies needs no join.
    customer_key = models.CharField(max_length=64, editable=False)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    origin = models.CharField(max_length=10, choices=Origin)
    language = models.CharField(max_length=15)
    created_at = models.DateTimeField(default=timezone.now)
    # The process that runs the turn. Only it may write the reply, until its lease is reaped.
    lease_holder = models.CharField(max_length=32, blank=True)
    # Set from queueing to finishing, so that its index lists exactly the unfinished turns.
    lease_until = models.DateTimeField(null=True, blank=True, db_index=True)
    stop_requested = models.BooleanField(default=False)
    # Reasons to go on although nobody follows: a page is loading, or a tab went to the background.
    page_requested = models.BooleanField(default=False)
    tab_hidden = models.BooleanField(default=False)
    # The number of the event that ended the reply, which tells a resuming client that it has everything.
    last_event = models.PositiveIntegerField(default=0)

    objects = TurnQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(
                fields=["customer_key"],
                condition=models.Q(lease_until__isnull=False),
                name="chat_turn_unfinished",
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "state"],
                condition=~models.Q(state="finished"),
                name="chat_one_running_and_one_queued_turn",
            )
        ]

    def __str__(self) -> str:
        return f"Turn {self.pk}"


class Message(models.Model):
    """One bubble. A reply is created when its turn starts, so the order of ids is the order of turns."""

    class Role(models.TextChoices):
        CUSTOMER = "customer"
        ASSISTANT = "assistant"
        STAFF = "staff"

    class State(models.TextChoices):
        STREAMING = "streaming"
        COMPLETE = "complete"
        STOPPED = "stopped"
        TRUNCATED = "truncated"
        REFUSED = "refused"
        FAILED = "failed"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="messages")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, blank=True, related_name="messages")
    role = models.CharField(max_length=10, choices=Role)
    # Which member of staff wrote it. The customer is not told.
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+", db_index=False
    )
    state = models.CharField(max_length=10, choices=State, default=State.COMPLETE)
    error_code = models.CharField(max_length=30, blank=True)
    retryable = models.BooleanField(default=True)
    text = models.TextField(blank=True)
    # Messages API messages with their full blocks: one for a customer, each round for a reply.
    content = OrderedJSONField(default=list, editable=False)
    # Numbers of the orders that a reply shows as cards.
    order_numbers = OrderedJSONField(default=list, editable=False)
    # The help articles that a reply's searches returned.
    article_ids = OrderedJSONField(default=list, editable=False)
    # False once the model must not see it again: it was refused, or its reply was tried again.
    in_history = models.BooleanField(default=True)
    client_id = models.CharField(max_length=100, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(
                fields=["author"], condition=models.Q(author__isnull=False), name="chat_message_author"
            )
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation", "client_id"],
                condition=~models.Q(client_id=""),
                name="chat_one_message_per_client_id",
            )
        ]

    def __str__(self) -> str:
        return f"{self.get_role_display()} message {self.pk}"

    @property
    def can_try_again(self) -> bool:
        if self.role != self.Role.ASSISTANT or not self.in_history or self.state == self.State.STREAMING:
            return False
        return self.state != self.State.COMPLETE or not self.text
