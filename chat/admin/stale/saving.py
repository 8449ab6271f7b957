import copy
from typing import Any

from django.contrib.admin import ModelAdmin
from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import get_content_type_for_model
from django.contrib.admin.utils import quote
from django.core.exceptions import PermissionDenied
from django.db import router, transaction
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from chat.admin.stale.acting import RefusesStaleActions, wrap
from chat.admin.stale.comparing import SEEN, Change, Comparison, fingerprints
from chat.fingerprints import fingerprint


def _forms(page: Any) -> tuple[Any, list[Any]]:
    return page.context_data["adminform"].form, page.context_data["inline_admin_formsets"]


def _is_form(response: HttpResponse) -> bool:
    return "adminform" in (getattr(response, "context_data", None) or {})


def _carrying(page: Any, seen: str, changes: list[Change] | None = None) -> HttpResponse:
    return wrap(page, "admin/stale/form.html", seen, changes)


def gone(admin: ModelAdmin, request: HttpRequest, typed: str) -> HttpResponse:
    """The answer to a form whose row was deleted, with what was typed into it."""
    context = {
        **admin.admin_site.each_context(request),
        "title": f"This {admin.opts.verbose_name} was deleted",
        "opts": admin.opts,
        "typed": typed,
    }
    return TemplateResponse(request, "admin/stale/gone.html", context, status=409)


class RefusesStaleSaves(RefusesStaleActions):
    """Saves a change form, with its inlines, only if what it showed is still what is stored.

    Otherwise the form comes back with the stored values, the user's edits where nobody else made one, and a
    list of what changed. The row and its inline rows stay locked from the check until the commit.
    """

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: Any = None,
    ) -> HttpResponse:
        arguments = (object_id, form_url, extra_context)
        if object_id is None:
            return super().changeform_view(request, *arguments)
        if request.method != "POST":
            page = super().changeform_view(request, *arguments)
            return _carrying(page, fingerprints(*_forms(page))) if _is_form(page) else page
        with transaction.atomic(using=router.db_for_write(self.model)):
            obj = self.lock(request, object_id)
            if not self.has_change_permission(request, obj):
                raise PermissionDenied
            comparison = Comparison(request.POST)
            if obj is None:
                return gone(self, request, comparison.edits("", self.get_form(request)(), ""))
            page = self._as_stored(request, *arguments)
            seen = fingerprints(*_forms(page))
            if changes := comparison.changes(*_forms(page)):
                if self._entries(request, obj).filter(change_message__contains=_receipt(request, seen)):
                    return self.response_change(request, obj)
                return _carrying(page, seen, changes)
            response = super().changeform_view(request, *arguments)
            return _carrying(response, seen) if _is_form(response) else response

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> LogEntry:
        """Keeps a receipt, which the history does not show, to know the second half of a double click by."""
        if SEEN in request.POST and isinstance(message, list):
            saved = fingerprints(*_forms(self._as_stored(request, quote(str(obj.pk)))))
            message = [*message, {"receipt": _receipt(request, saved)}]
        return super().log_change(request, obj, message)

    def _entries(self, request: HttpRequest, obj: Model) -> Any:
        kind = get_content_type_for_model(obj)
        return LogEntry.objects.filter(user=request.user.pk, content_type=kind, object_id=str(obj.pk))

    def _as_stored(self, request: HttpRequest, *arguments: Any) -> HttpResponse:
        """The page that opening the form now would give, not yet rendered."""
        opening = copy.copy(request)
        opening.method = "GET"
        return super().changeform_view(opening, *arguments)


def _receipt(request: HttpRequest, saved: str) -> str:
    return fingerprint(sorted(request.POST.lists()), saved)
