import uuid
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

# Longer than an import can wait for the database and then hold it.
STALLED_AFTER = timedelta(minutes=3)


class OrderUpload(models.Model):
    """An order file on its way in. Kept in the database, so that any worker can take the next step."""

    class State(models.TextChoices):
        CHECKING = "checking"
        REFUSED = "refused"
        READY = "ready"
        IMPORTING = "importing"
        DONE = "done"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    file_name = models.CharField(max_length=255)
    written_at = models.DateTimeField()
    options = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    # Counts checks and imports. One that has been superseded may no longer write.
    run = models.PositiveIntegerField(default=0)
    stage = models.CharField(max_length=20, blank=True)
    percent = models.PositiveSmallIntegerField(default=0)
    message = models.TextField(blank=True)
    preview = models.JSONField(default=dict)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.file_name

    @property
    def is_unfinished(self) -> bool:
        return self.state in (self.State.CHECKING, self.State.IMPORTING)

    @property
    def is_working(self) -> bool:
        return self.is_unfinished and timezone.now() - self.updated_at < STALLED_AFTER


class OrderUploadPart(models.Model):
    """A piece of the file, small enough that storing it keeps no chat waiting."""

    upload = models.ForeignKey(OrderUpload, models.CASCADE, related_name="parts")
    content = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Part {self.pk}"
