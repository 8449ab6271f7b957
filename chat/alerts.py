"""What staff should know, kept in the admin whether or not a mail reaches them."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from chat.models import Alert

REPEAT_AFTER = timedelta(hours=1)


@transaction.atomic
def show(subject: str, body: str = "", *, key: str = "", path: str = "", permission: str = "") -> bool:
    """False if an alert with this key has been showing for less than an hour. An older one is replaced."""
    fields = {"subject": subject[:200], "body": body, "path": path, "permission": permission}
    if not key:
        Alert.objects.create(**fields)
        return True
    # A new row, so that dismissing the old one from a page left open does not dismiss this.
    Alert.objects.filter(key=key, raised_at__lt=timezone.now() - REPEAT_AFTER).delete()
    return Alert.objects.get_or_create(key=key, defaults=fields)[1]


def settle(*keys: str) -> None:
    Alert.objects.filter(key__in=keys).delete()


def visible_to(user: Any) -> QuerySet[Alert]:
    """Newest first."""
    if not user.has_perm("chat.view_alert"):
        return Alert.objects.none()
    needed = Alert.objects.values_list("permission", flat=True).distinct()
    held = [permission for permission in needed if not permission or user.has_perm(permission)]
    return Alert.objects.filter(permission__in=held).order_by("-pk")
