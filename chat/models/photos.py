import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from chat.models.conversations import Message


class PhotoManager(models.Manager["Photo"]):
    def get_queryset(self) -> models.QuerySet["Photo"]:
        # Listing or prefetching photos must not read them.
        return super().get_queryset().defer("jpeg")


class Photo(models.Model):
    """A customer's picture as Claude sees it. The file that was uploaded is never stored."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="chat_photos")
    # Empty from the upload until the message is sent.
    message = models.ForeignKey(Message, models.CASCADE, null=True, blank=True, related_name="photos")
    position = models.PositiveSmallIntegerField(default=0)
    width = models.PositiveSmallIntegerField()
    height = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    # Last, so that SQLite reaches the other columns without walking through it.
    jpeg = models.BinaryField()

    objects = PhotoManager()

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return f"Photo {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("chat:api-photo", args=[self.pk])
