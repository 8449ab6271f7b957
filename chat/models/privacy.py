"""Requests for erasure, and what has to be remembered for one and after one."""

from django.conf import settings
from django.db import models
from django.utils import timezone


class ErasureRequest(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        WITHDRAWN = "withdrawn"
        DECLINED = "declined"
        ERASED = "erased"
        # Not by an erasure, so their orders remain.
        ACCOUNT_DELETED = "deleted", "Account deleted"

    # Empty afterwards: the dates remain, as proof that it was answered in time.
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    requested_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        verbose_name = "privacy request"
        default_permissions = ("view",)
        permissions = [
            ("export_customer", "Can export all of a customer's data"),
            ("erase_customer", "Can erase a customer"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["customer"], condition=models.Q(state="open"), name="chat_one_open_erasure_request"
            )
        ]

    def __str__(self) -> str:
        return f"Request {self.pk}"


class ProvenAddress(models.Model):
    """An address, in lower case, that an account was known to hold before its address or password changed."""

    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    address = models.EmailField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["customer", "address"], name="chat_proven_address")]

    def __str__(self) -> str:
        return f"Address {self.pk}"


class Tombstone(models.Model):
    """A keyed hash of an erased order's number or an erased address, which keeps it out of imports."""

    digest = models.CharField(max_length=64, primary_key=True)
    # Tells which key made it.
    key_mark = models.CharField(max_length=16)
    erased_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest


class Scrub(models.Model):
    """Text was deleted, and its traces in the search index and the database's files are still to go."""

    due_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Scrub {self.pk}"
