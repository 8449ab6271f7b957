"""How the assistant is doing, on one page."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils import timezone

from chat.conf import conf
from chat.models import Dashboard
from chat.orders import gateway, tables
from chat.stats.panels import PANELS
from chat.stats.period import Period

PERIODS = {"1": "Today", "7": "7 days", "30": "30 days", "90": "90 days"}
DEFAULT_PERIOD = "30"


@admin.register(Dashboard)
class DashboardAdmin(admin.ModelAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [path("", self.admin_site.admin_view(self.changelist_view), name="chat_dashboard_changelist")]

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        chosen = request.GET["days"] if request.GET.get("days") in PERIODS else DEFAULT_PERIOD
        period, updated_at = Period(int(chosen)), tables.updated_at()
        allowed = timedelta(hours=conf().orders_stale_hours)
        context = {
            **self.admin_site.each_context(request),
            "title": "Dashboard",
            "periods": PERIODS,
            "chosen": chosen,
            "period": period,
            "panels": [panel(period) for panel in PANELS],
        }
        if gateway.uses_our_tables():
            context["orders_updated_at"] = updated_at
            context["orders_are_stale"] = not updated_at or timezone.now() - updated_at > allowed
        return TemplateResponse(request, "admin/dashboard/page.html", context)
