"""A customer's request for a person, and what staff keep to themselves about it."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from chat.models.conversations import Conversation
from chat.models.fields import OrderedJSONField

MAX_REASON_LENGTH = 500


class CaseQuerySet(models.QuerySet["Case"]):
    def open(self) -> "CaseQuerySet":
        return self.filter(outcome="")

    def waiting(self) -> "CaseQuerySet":
        """Also those whose agent's account was deleted."""
        return self.open().filter(agent=None)

    def requested(self) -> "CaseQuerySet":
        """Where staff stepped in, nobody asked and nobody waited."""
        return self.exclude(opened_by=Case.OpenedBy.STAFF)


class Case(models.Model):
    class OpenedBy(models.TextChoices):
        CUSTOMER = "customer"
        ASSISTANT = "assistant"
        STAFF = "staff"

    class Outcome(models.TextChoices):
        WITHDRAWN = "withdrawn"
        RESOLVED = "resolved"

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="cases")
    opened_by = models.CharField(max_length=10, choices=OpenedBy)
    opened_at = models.DateTimeField(default=timezone.now, db_index=True)
    reason = models.CharField(max_length=MAX_REASON_LENGTH, blank=True)
    # The fields of `chat.turns.summaries.Summary`; empty while the model has given none.
    summary = OrderedJSONField(default=dict, editable=False)
    summary_due = models.BooleanField(default=False, editable=False)
    agent = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="chat_cases"
    )
    # The first claim, which ends the customer's wait.
    claimed_at = models.DateTimeField(null=True, blank=True)
    # Blank while it is open.
    outcome = models.CharField(max_length=10, choices=Outcome, blank=True, db_index=True)
    closed_at = models.DateTimeField(null=True, blank=True)

    objects = CaseQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "inbox"
        default_permissions = ("view",)
        permissions = [("handle_case", "Can claim, answer and resolve cases")]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=models.Q(outcome=""), name="chat_one_open_case"
            )
        ]

    def __str__(self) -> str:
        return f"Case {self.pk}"


class Note(models.Model):
    """Apart from messages, so that nothing which serves the customer or the model can come across it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="notes")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"Note {self.pk}"
