"""Whoever got in through a wrong address must be out once staff have corrected it."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone


def sign_out_on_new_address(instance: User, update_fields: Any, **signal: Any) -> None:
    # Staff sign in by password only, so their address has let nobody in.
    if instance.pk is None or instance.is_staff or (update_fields and "email" not in update_fields):
        return
    if User.objects.filter(pk=instance.pk).exclude(email__iexact=instance.email).exists():
        live = Session.objects.filter(expire_date__gt=timezone.now()).iterator()
        theirs = [one.pk for one in live if one.get_decoded().get(SESSION_KEY) == str(instance.pk)]
        Session.objects.filter(pk__in=theirs).delete()
