import re
import unicodedata
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import pgettext_lazy


def order_key(number: str) -> str:
    """What is left of an order number however people type it: `#a 1042` gives `A1042`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", number)).upper()


class OrderStatus(models.TextChoices):
    PENDING = "pending", pgettext_lazy("order status", "Pending")
    PROCESSING = "processing", pgettext_lazy("order status", "Processing")
    ON_HOLD = "on_hold", pgettext_lazy("order status", "On hold")
    PARTIALLY_SHIPPED = "partially_shipped", pgettext_lazy("order status", "Partly shipped")
    SHIPPED = "shipped", pgettext_lazy("order status", "Shipped")
    DELIVERED = "delivered", pgettext_lazy("order status", "Delivered")
    CANCELLED = "cancelled", pgettext_lazy("order status", "Cancelled")
    REFUNDED = "refunded", pgettext_lazy("order status", "Refunded")
    FAILED = "failed", pgettext_lazy("order status", "Failed")


class Order(models.Model):
    """Written by chat.orders.writer. Whatever no source says stays null or blank."""

    number = models.CharField(max_length=64, unique=True)
    key = models.CharField(max_length=128, editable=False, db_index=True)
    customer = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="chat_orders",
        db_index=False,
    )
    email = models.EmailField(blank=True, help_text="As the order gives it. Only the customer grants access.")
    status = models.CharField(max_length=20, choices=OrderStatus, blank=True)
    source_status = models.CharField(max_length=100, blank=True, help_text="The status in the shop's words.")
    placed_at = models.DateTimeField(null=True, blank=True)
    eta = models.DateField("estimated delivery", null=True, blank=True)
    currency = models.CharField(max_length=3, blank=True)
    total = models.DecimalField(max_digits=15, decimal_places=3, null=True, blank=True)
    refunded = models.DecimalField(max_digits=15, decimal_places=3, null=True, blank=True)
    updated_at = models.DateTimeField(default=timezone.now, editable=False, db_index=True)
    # When the shop last vouched for the order, and what others said when. See chat.orders.writer.provenance.
    stated_at = models.DateTimeField(default=timezone.now, editable=False)
    other_sources = models.JSONField(default=dict, db_default={}, editable=False)

    class Meta:
        indexes = [
            models.Index(fields=["placed_at"], name="chat_order_placed"),
            # Lists a customer's numbers without a visit to each order's row.
            models.Index(fields=["customer", "placed_at", "id", "number"], name="chat_order_numbers"),
        ]

    def __str__(self) -> str:
        return self.number

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.key = order_key(self.number)
        self.updated_at = self.stated_at = timezone.now()
        super().save(*args, **kwargs)


class OrderItem(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="items")
    name = models.CharField(max_length=500)
    sku = models.CharField("SKU", max_length=100, blank=True)
    quantity = models.PositiveIntegerField(null=True, blank=True)
    unit_price = models.DecimalField(max_digits=15, decimal_places=3, null=True, blank=True)
    fulfilment = models.CharField(max_length=40, blank=True)
    added_by_staff = models.BooleanField(default=False, db_default=False, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class Shipment(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="shipments")
    carrier = models.CharField(max_length=100, blank=True)
    tracking_number = models.CharField(max_length=100, blank=True)
    shipped_at = models.DateTimeField(null=True, blank=True)
    # The names of the sources that give it, parted by spaces. Blank if that is not known.
    sources = models.CharField(max_length=100, default="", db_default="", editable=False)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["carrier", "order"], name="chat_shipment_carrier")]

    def __str__(self) -> str:
        return f"{self.carrier} {self.tracking_number}".strip() or "Shipment"


class OrderImport(models.Model):
    """One import. The shop's latest `finished_at` says how fresh the list of orders is."""

    file_name = models.CharField(max_length=255)
    imported_at = models.DateTimeField(default=timezone.now)
    uploaded_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    finished_at = models.DateTimeField(
        "data as of",
        default=timezone.now,
        db_index=True,
        help_text="When the shop finished writing the file.",
    )
    format = models.CharField(max_length=20, blank=True)
    source = models.CharField(max_length=20, default="shop", db_default="shop")
    digest = models.CharField(max_length=64, default="", db_default="", editable=False)
    created = models.PositiveIntegerField(default=0)
    updated = models.PositiveIntegerField(default=0)
    unchanged = models.PositiveIntegerField(default=0)
    skipped = models.PositiveIntegerField(default=0, db_default=0)

    def __str__(self) -> str:
        return self.file_name
