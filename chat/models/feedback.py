from django.db import models

from chat.models.conversations import Message

MAX_COMMENT_LENGTH = 2000


class Feedback(models.Model):
    """What the customer thought of one reply."""

    class Rating(models.TextChoices):
        UP = "up"
        DOWN = "down"

    message = models.OneToOneField(Message, models.CASCADE, related_name="feedback")
    # Empty where the thumb was taken back and the comment stays.
    rating = models.CharField(max_length=4, choices=Rating)
    comment = models.TextField(blank=True, max_length=MAX_COMMENT_LENGTH)
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    class Meta:
        verbose_name_plural = "feedback"
        indexes = [models.Index(fields=["rating", "updated_at"], name="chat_feedback_rating")]

    def __str__(self) -> str:
        return f"Thumbs {self.rating}" if self.rating else "Not rated"
