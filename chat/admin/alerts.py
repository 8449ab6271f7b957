"""The list of alerts. Each person sees those on which they can act."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.html import format_html

from chat import alerts
from chat.admin.log import Log, link, timestamp
from chat.models import Alert


@admin.register(Alert)
class AlertAdmin(Log):
    ordering = ["-pk"]
    list_display = ["alert", "when"]
    list_display_links = None
    actions = ["dismiss"]  # type: ignore[assignment]

    def get_urls(self) -> list[URLPattern]:
        return [path("", self.admin_site.admin_view(self.changelist_view), name="chat_alert_changelist")]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Alert]:
        return alerts.visible_to(request.user)

    def alert(self, alert: Alert) -> str:
        subject = link(alert.path, alert.subject) if alert.path else alert.subject
        return format_html('<b>{}</b><p class="snippet">{}</p>', subject, alert.body)

    def when(self, alert: Alert) -> str:
        return timestamp(alert.raised_at)

    def has_dismiss_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("chat.delete_alert")

    @admin.action(description="Dismiss selected alerts", permissions=["dismiss"])
    def dismiss(self, request: HttpRequest, chosen: Any) -> None:
        # Only the ticked ones: "select all" would take those raised since the page was drawn.
        ticked = chosen.filter(pk__in=request.POST.getlist(ACTION_CHECKBOX_NAME))
        self.message_user(request, f"Dismissed: {ticked.delete()[0]}.")
