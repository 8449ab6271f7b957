"""Requests for erasure, and the page on which staff export or erase a customer."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils.http import urlencode

from chat.admin.filters import pick
from chat.admin.log import Log, link, name_of, tag, timestamp
from chat.models import ErasureRequest, Reading
from chat.orders.gateway import OrdersUnavailable
from chat.privacy import erasure, export, requests, subjects
from chat.privacy.subjects import PrivacyRefused, Subject

State = ErasureRequest.State
LIST = "admin:chat_erasurerequest_changelist"


def _customer_url(customer_id: object) -> str:
    return f"{reverse('admin:chat_erasurerequest_customer')}?{urlencode({'who': f'id:{customer_id}'})}"


@admin.register(ErasureRequest)
class ErasureRequestAdmin(Log):
    change_list_template = "admin/privacy/list.html"
    list_display = ["request", "who", "outcome", "requested", "closed"]
    list_display_links = None
    list_filter = [pick("state")]

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        """Those that wait come first, the oldest on top."""
        return [F("closed_at").desc(nulls_first=True), "pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ErasureRequest]:
        return super().get_queryset(request).prefetch_related("customer")

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.customer_view)
        return [path("customer/", view, name="chat_erasurerequest_customer"), *super().get_urls()]

    def request(self, asked: ErasureRequest) -> str:
        return str(asked)

    @admin.display(description="customer")
    def who(self, asked: ErasureRequest) -> str | None:
        return link(_customer_url(asked.customer_id), name_of(asked.customer)) if asked.customer else None

    @admin.display(description="state")
    def outcome(self, asked: ErasureRequest) -> str:
        return tag(asked.get_state_display(), "alarm" if asked.state == State.OPEN else "")

    def requested(self, asked: ErasureRequest) -> str:
        return timestamp(asked.requested_at)

    def closed(self, asked: ErasureRequest) -> str | None:
        return timestamp(asked.closed_at) if asked.closed_at else None

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        asked = self.load_for_reading(request, object_id)
        if asked.state == State.OPEN:
            return redirect(_customer_url(asked.customer_id))
        messages.info(request, f"{asked} is closed: {asked.get_state_display().lower()}.")
        return redirect(LIST)

    def customer_view(self, request: HttpRequest) -> HttpResponseBase:
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            subject = subjects.find(request.GET.get("who", ""))
        except PrivacyRefused as refusal:
            messages.error(request, str(refusal))
            return redirect(LIST)
        return self._act(request, subject) if request.method == "POST" else self._show(request, subject)

    def _act(self, request: HttpRequest, subject: Subject) -> HttpResponseBase:
        staff, action = request.user, request.POST.get("action")
        if action == "export":
            if not staff.has_perm("chat.export_customer"):
                raise PermissionDenied
            try:
                return export.download(partial(export.for_staff, subject, actor=staff))
            except OrdersUnavailable:
                return self._show(request, subject, export.NO_ORDERS)
        if erasure.why_forbidden(staff, subject):
            raise PermissionDenied
        if action == "decline" and subject.user:
            if requests.close(subject.user, State.DECLINED):
                subjects.record(staff, Reading.Action.ERASURE_DECLINED, subjects.reference(subject))
                messages.success(request, "Declined. The customer's page asks them to contact you.")
        elif action != "erase":
            raise BadRequest("Unknown action.")
        elif request.POST.get("confirmation", "").strip().lower() != str(subject).lower():
            return self._show(request, subject, "That does not match. Nothing was erased.")
        elif request.POST.get("request") and not self._waiting(subject):
            return self._show(request, subject, "The request was closed meanwhile. Nothing was erased.")
        else:
            messages.success(request, erasure.erase(subject, staff))
        return redirect(LIST)

    def _waiting(self, subject: Subject) -> ErasureRequest | None:
        asked = requests.latest(subject.user) if subject.user else None
        return asked if asked and asked.state == State.OPEN else None

    def _show(self, request: HttpRequest, subject: Subject, error: str = "") -> HttpResponse:
        return self.page(
            request,
            "admin/privacy/customer.html",
            ErasureRequest(),
            title=str(subject),
            subject=subject,
            address=f"?{urlencode({'who': subject.handle})}",
            asked=self._waiting(subject),
            counts=erasure.counts(subject),
            account_stays=erasure.why_account_stays(subject),
            orders_stay=erasure.which_orders_stay(subject),
            forbidden=erasure.why_forbidden(request.user, subject),
            error=error,
        )
