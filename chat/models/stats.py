"""Daily counts for the dashboard. With no customer's text and no key to a customer, they outlive erasure."""

from django.db import models

from chat.models.fields import OrderedJSONField


class Rollup(models.Model):
    """How far one table has been counted."""

    name = models.CharField(max_length=40, primary_key=True)
    position = models.CharField(max_length=40, help_text="The id or the time of the last row counted.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name


class RollupDay(models.Model):
    rollup = models.ForeignKey(Rollup, models.CASCADE, related_name="days", db_index=False)
    day = models.DateField()
    counts = OrderedJSONField(default=dict)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["rollup", "day"], name="chat_rollup_day")]

    def __str__(self) -> str:
        return f"{self.rollup_id} on {self.day}"


class Dashboard(Rollup):
    """Gives the dashboard its permission and its place in the admin's menu."""

    class Meta:
        proxy = True
        default_permissions = ("view",)
        verbose_name_plural = "dashboard"
