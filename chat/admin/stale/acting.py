"""The list's actions and the delete confirmations."""

import copy
from collections.abc import Callable, Iterable, Iterator
from html import unescape
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import unquote
from django.db import router, transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.html import conditional_escape, format_html, strip_tags
from django.utils.safestring import SafeString
from django.utils.text import Truncator

from chat.admin.stale.comparing import SEEN
from chat.fingerprints import fingerprint

MAX_NAMED = 300


def wrap(page: Any, template: str, seen: str, changes: Any) -> HttpResponse:
    """Has `template` extend whichever one the admin chose for a page that is not yet rendered."""
    page.context_data.update(base=page.resolve_template(page.template_name), seen=seen, changes=changes)
    page.template_name = template
    page.status_code = 409 if changes else page.status_code
    response: HttpResponse = page
    return response


def _mark(row: Model) -> str:
    return fingerprint(*(field.value_from_object(row) for field in row._meta.fields if field.editable))


def _lines(nested: list[Any]) -> Iterator[str]:
    for one in nested:
        yield from _lines(one) if isinstance(one, list) else [conditional_escape(one)]


def _to_be_deleted(rows: Iterable[Model], listed: list[Any]) -> dict[str, str]:
    """The name of everything that a confirmation lists, by its fingerprint."""
    related = {fingerprint(line): unescape(strip_tags(line)) for line in _lines(listed)}
    return {_mark(row): str(row) for row in rows} | related


def _unseen(request: HttpRequest, names: dict[str, str]) -> str:
    seen = set(" ".join(request.POST.getlist(SEEN)).split())
    unseen = dict.fromkeys(f"“{name}”" for mark, name in names.items() if mark not in seen)
    return Truncator(", ".join(unseen)).chars(MAX_NAMED)


def _delete_if_seen(request: HttpRequest, view: Callable[[HttpRequest], Any], unconfirmed: Any) -> Any:
    """`view` deletes, or only asks if its request holds the `unconfirmed` data."""
    asking = copy.copy(request)
    asking.POST = unconfirmed
    page = view(asking)
    if not hasattr(page, "context_data"):
        return page
    context = page.context_data
    if "queryset" in context:
        rows, [context["listed"]] = context["queryset"], context["deletable_objects"]
    else:
        rows, context["listed"] = [context["object"]], context["deleted_objects"]
    names = _to_be_deleted(rows, context["listed"])
    changes = _unseen(request, names) if "post" in request.POST else ""
    if "post" in request.POST and not changes:
        return view(request)
    return wrap(page, "admin/stale/delete.html", " ".join(names), changes)


class RefusesStaleActions(admin.ModelAdmin):
    """Deletes rows, or runs an action on them, only if they are as they were when the page was drawn."""

    class Media:
        js = ["chat/admin/single-click.js"]

    def lock(self, request: HttpRequest, object_id: str) -> Model | None:
        """The row as it is once nobody else can change it or its inline rows."""
        if (obj := self.get_object(request, unquote(object_id))) is None:
            return None
        rows = [self.model._base_manager.filter(pk=obj.pk)]
        for formset, _ in self.get_formsets_with_inlines(request, obj):
            rows.append(formset.model._base_manager.filter(**{formset.fk.name: obj}))
        for some in rows:
            list(some.select_for_update().values_list("pk"))
        return self.get_object(request, unquote(object_id))

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        def view(sent: HttpRequest) -> HttpResponse:
            return super(RefusesStaleActions, self).delete_view(sent, object_id, extra_context)

        if request.method != "POST":
            return _delete_if_seen(request, view, QueryDict())
        with transaction.atomic(using=router.db_for_write(self.model)):
            self.lock(request, object_id)
            return _delete_if_seen(request, view, QueryDict())

    def action_checkbox(self, obj: Model) -> SafeString:
        checkbox = super().action_checkbox(obj)
        return format_html('{}<input type="hidden" name="{}" value="{}">', checkbox, SEEN, _mark(obj))

    def response_action(
        self, request: HttpRequest, queryset: QuerySet[Any], *args: Any, **kwargs: Any
    ) -> Any:
        def view(sent: HttpRequest) -> Any:
            return super(RefusesStaleActions, self).response_action(sent, queryset.all(), *args, **kwargs)

        ticked = self.model._base_manager.filter(pk__in=request.POST.getlist(ACTION_CHECKBOX_NAME))
        with transaction.atomic(using=router.db_for_write(self.model)):
            names = {_mark(row): str(row) for row in ticked.select_for_update().order_by("pk")}
            deletes = request.POST.get("action") == "delete_selected"
            if not (deletes and "post" in request.POST) and (changes := _unseen(request, names)):
                warning = f"Nothing was done, because the list was out of date. Changed since: {changes}."
                self.message_user(request, warning, messages.ERROR)
                return None
            if not deletes:
                return view(request)
            unconfirmed = request.POST.copy()
            unconfirmed.pop("post", None)
            return _delete_if_seen(request, view, unconfirmed)
