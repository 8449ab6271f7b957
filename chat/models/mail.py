from django.db import models
from django.utils import timezone

from chat.models.conversations import Conversation


class Mail(models.Model):
    """An email that is still to be sent. It is deleted once a mail server has taken it."""

    # Set if it tells the customer of a reply, and so is needless once they have read that.
    conversation = models.ForeignKey(Conversation, models.CASCADE, null=True, related_name="+")
    recipient = models.EmailField()
    subject = models.CharField(max_length=200)
    body = models.TextField()
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    attempts = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.subject


class Alert(models.Model):
    """Something that staff should know, kept until it is settled or dismissed. It names no customer."""

    # Names the matter, so that it can be settled and is not raised over and over.
    key = models.CharField(max_length=100, blank=True)
    subject = models.CharField(max_length=200)
    body = models.TextField(blank=True)
    # The admin page on which to act, and the permission that opens it.
    path = models.CharField(max_length=200, blank=True)
    permission = models.CharField(max_length=100, blank=True)
    raised_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ("view", "delete")
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=~models.Q(key=""), name="chat_one_alert_per_key"
            )
        ]

    def __str__(self) -> str:
        return self.subject
