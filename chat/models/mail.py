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
