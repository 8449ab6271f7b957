"""The inbox and the case page in the admin."""

from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from chat import handoff
from chat.admin.inbox import actions, live
from chat.admin.inbox.panel import render_panel
from chat.admin.inbox.rights import may_handle, may_view
from chat.admin.inbox.rows import load_rows, render_inbox
from chat.admin.log import Capped, Log, name_of
from chat.admin.transcript.page import open_transcript
from chat.models import Case
from chat.refusals import Refusal
from chat.views.pages import storage_owner


@admin.register(Case)
class CaseAdmin(Log):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_view(request.user)

    def get_urls(self) -> list[URLPattern]:
        step_in = self.admin_site.admin_view(require_POST(self.step_in))
        return [
            path("live/", live.inbox_frames, name="chat_case_inbox_live"),
            path("<uuid:conversation_id>/live/", live.case_frames, name="chat_case_live"),
            path("<uuid:conversation_id>/act/", actions.act, name="chat_case_act"),
            path("<uuid:conversation_id>/step-in/", step_in, name="chat_case_step_in"),
            *super().get_urls(),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.check_permission(request)
        if "closed" not in request.GET:
            return self.page(
                request, "admin/inbox/open.html", "Inbox", cases=render_inbox(request.user)["open-cases"]
            )
        closed = Case.objects.filter(outcome__in=Case.Outcome.values).order_by("-closed_at", "-pk")
        listed: Any = Capped(closed, self.list_per_page).get_page(request.GET["closed"])
        return self.page(
            request, "admin/inbox/closed.html", "Inbox", listed=listed, rows=load_rows(listed.object_list)
        )

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        conversation = self.load_for_reading(request, object_id).conversation
        transcript = open_transcript(request, conversation)
        parts = render_panel(request.user, conversation.pk)
        return self.page(
            request,
            "admin/inbox/case.html",
            conversation.title or "Untitled conversation",
            conversation=conversation,
            customer=name_of(conversation.customer),
            transcript=transcript,
            parts={dom_id.removeprefix("case-"): html for dom_id, html in parts.items()},
            can_handle=may_handle(request.user),
            owner=storage_owner(request.user),
        )

    def step_in(self, request: HttpRequest, conversation_id: UUID) -> HttpResponse:
        if not may_handle(request.user):
            raise PermissionDenied
        try:
            case = handoff.claim(
                request.user, conversation_id, seen=handoff.Seen(request.POST.get("seen", ""))
            )
        except Refusal as refusal:
            if not (newest := handoff.newest_case(conversation_id)):
                raise Http404 from None
            messages.warning(request, refusal.message)
            case = newest
        return redirect("admin:chat_case_change", case.pk)
