"""What the assistant may spend, and what it has."""

from django.db import models
from django.utils import timezone

from chat import rows
from chat.models.fields import OrderedJSONField


class LedgerDay(models.Model):
    """One UTC day of a customer or of the shop. With no text and no foreign key, it outlives erasure."""

    SHOP = "shop"

    day = models.DateField()
    account = models.CharField(max_length=80)
    # In hundred-millionths of a dollar, because SQLite would add decimals as floats.
    spent = models.BigIntegerField(default=0)
    # When the messages of the last minute came, in seconds since the epoch.
    recent = OrderedJSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "day"], name="chat_ledger_day")]

    def __str__(self) -> str:
        return f"{self.account} on {self.day}"


class Controls(models.Model):
    """What staff change without a restart. There is one row."""

    assistant_on = models.BooleanField(
        "the assistant answers",
        default=True,
        help_text="Off: running replies finish and no new one starts. Customers can still see their orders.",
    )
    budget = models.DecimalField(
        "today's budget (US$)",
        max_digits=10,
        decimal_places=2,
        null=True,
        blank=True,
        help_text="Replaces the shop's daily budget until midnight UTC.",
    )
    budget_day = models.DateField(null=True, editable=False)
    notice = models.TextField(
        max_length=500, blank=True, help_text="Shown on the chat page and given to the model, word for word."
    )
    notice_until = models.DateTimeField("notice expires", null=True, blank=True)
    # The day and the budget that the last warning was about.
    warned_about = models.CharField(max_length=40, blank=True, editable=False)

    class Meta:
        verbose_name = verbose_name_plural = "assistant controls"

    def __str__(self) -> str:
        return "Assistant controls"

    @classmethod
    def current(cls) -> "Controls":
        return next(iter(rows.find(cls, pk=1)), None) or cls(pk=1)

    @property
    def current_notice(self) -> str:
        return self.notice if self.notice_until and self.notice_until > timezone.now() else ""
