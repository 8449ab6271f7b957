from datetime import date
from typing import Any

from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db import transaction
from django.db.models import DecimalField, F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.text import Truncator

from chat.admin import order_search
from chat.admin.imports import OrderImportAdmin, may_import
from chat.admin.order_edits import statement
from chat.admin.order_form import AmountInput, ItemForm, OrderForm
from chat.admin.order_lines import PagedInline, page_query
from chat.admin.stale import RefusesStaleSaves
from chat.models import Conversation, Order, OrderImport, OrderItem, OrderLookup, Shipment
from chat.orders import writer
from chat.orders.importing.numbers import spelled
from chat.orders.writer.statement import STAFF

SHOWN_CONVERSATIONS = 50
AMOUNTS: Any = {DecimalField: {"widget": AmountInput}}

admin.site.register(OrderImport, OrderImportAdmin)


class ItemInline(PagedInline):
    model = OrderItem
    form = ItemForm
    verbose_name = "item"
    formfield_overrides = AMOUNTS


class ShipmentInline(PagedInline):
    model = Shipment


class CarrierFilter(admin.SimpleListFilter):
    title = parameter_name = "carrier"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        names = Shipment.objects.exclude(carrier="").order_by("carrier").values_list("carrier", flat=True)
        return [(name, name) for name in names.distinct()[:30]]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Order]) -> QuerySet[Order]:
        if not self.value():
            return queryset
        return queryset.filter(pk__in=Shipment.objects.filter(carrier=self.value()).values("order"))


class OwnerFilter(admin.SimpleListFilter):
    title = parameter_name = "owner"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("yes", "Has one"), ("no", "Has none")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Order]) -> QuerySet[Order]:
        return queryset.filter(customer__isnull=self.value() == "no") if self.value() else queryset


@admin.register(Order)
class OrderAdmin(RefusesStaleSaves):
    form = OrderForm
    formfield_overrides = AMOUNTS
    inlines = [ItemInline, ShipmentInline]
    fieldsets = [
        (None, {"fields": ["number", "email", "customer", ("status", "source_status"), "placed_at", "eta"]}),
        ("Amounts", {"fields": ["currency", ("total", "refunded")]}),
    ]
    change_list_template = "admin/orders/list.html"
    list_display = ["number", "owner", "progress", "products", "amount", "placed"]
    list_filter = ["status", "placed_at", CarrierFilter, OwnerFilter]
    list_per_page = 50
    list_select_related = []  # A join would come before the sort, and so for every order.
    ordering = [F("placed_at").desc(nulls_last=True), "-pk"]
    search_fields = ["number"]  # only makes the box appear
    search_help_text = "Order number, email, product, SKU or tracking number"
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    class Media:
        css = {"all": ["chat/admin/orders.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).prefetch_related("customer", "items")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        return order_search.search(queryset, search_term), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"may_import": may_import(request), "title": "Orders"})

    @admin.display(description="Customer", ordering="email")
    def owner(self, order: Order) -> str:
        if order.customer is None:
            return f"No owner ({order.email})" if order.email else "No owner"
        return getattr(order.customer, order.customer.get_email_field_name(), "") or str(order.customer)

    @admin.display(description="Status", ordering="status")
    def progress(self, order: Order) -> str:
        return order.get_status_display() or order.source_status

    @admin.display(ordering="placed_at")
    def placed(self, order: Order) -> date | None:
        return order.placed_at and timezone.localdate(order.placed_at)

    @admin.display(description="Items")
    def products(self, order: Order) -> str:
        return Truncator(", ".join(item.name for item in order.items.all())).chars(40)

    @admin.display(description="Total", ordering="total")
    def amount(self, order: Order) -> str:
        return "" if order.total is None else f"{spelled(order.total)} {order.currency}"

    def get_readonly_fields(self, request: HttpRequest, obj: Order | None = None) -> list[str]:
        """Also keeps the conversations from staff who may not read them."""
        if obj and self.admin_site.get_model_admin(Conversation).has_view_permission(request):
            return ["looked_up_in"]
        return []

    def get_fieldsets(self, request: HttpRequest, obj: Order | None = None) -> Any:
        links = self.get_readonly_fields(request, obj)
        (_, main), amounts = self.fieldsets
        if obj and not self.has_change_permission(request, obj):
            # Django would link to the user's page, which such staff may not open.
            main = {"fields": ["owner" if name == "customer" else name for name in main["fields"]]}
        return [(None, main), amounts, *([("Conversations", {"fields": links})] if links else [])]

    def looked_up_in(self, order: Order) -> str:
        lookups = OrderLookup.objects.filter(order_number=order.number)
        found = Conversation.objects.filter(pk__in=lookups.values("conversation")).order_by("-updated_at")
        context = {"conversations": found[:SHOWN_CONVERSATIONS], "more": found[SHOWN_CONVERSATIONS:].count()}
        return render_to_string("admin/orders/conversations.html", context)

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        arguments = (request, object_id, form_url or page_query(request), extra_context)
        if request.method != "POST":
            return super().changeform_view(*arguments)
        with transaction.atomic():
            writer.lock()  # before the order's row, as an import takes them
            return super().changeform_view(*arguments)

    def save_model(self, request: HttpRequest, obj: Order, form: Any, change: bool) -> None:
        """The order itself is written together with its lines, in `save_related`."""
        if form.new_account:
            obj.customer = get_user_model()._base_manager.create(**form.new_account)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        obj = form.instance
        for formset in formsets:
            formset.save(commit=False)  # only lists what was added, changed and deleted
        if form.has_changed() or any(formset.has_changed() for formset in formsets):
            writer.write(writer.Source(STAFF, by_hand=True), statement(form, formsets))
            obj.pk = Order.objects.values_list("pk", flat=True).get(number=obj.number)
        if change and "number" in form.changed_data:
            OrderLookup.objects.filter(order_number=form.initial["number"]).update(order_number=obj.number)
        if obj.customer != form.former_owner:
            owner = obj.customer or "nobody"
            self.message_user(request, f"Order {obj.number} now belongs to {owner}.", "warning")
