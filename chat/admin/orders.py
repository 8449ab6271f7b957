from django.contrib import admin

from chat.models import Order, OrderItem, Shipment


class ItemInline(admin.TabularInline):
    model = OrderItem
    extra = 0


class ShipmentInline(admin.TabularInline):
    model = Shipment
    extra = 0


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ["number", "customer", "status", "placed_at", "updated_at"]
    list_filter = ["status"]
    list_select_related = ["customer"]
    search_fields = ["number", "email"]
    raw_id_fields = ["customer"]
    inlines = [ItemInline, ShipmentInline]
