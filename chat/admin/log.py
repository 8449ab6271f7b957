"""What the lists of records share: nobody edits them, and a page costs the same however long the log is."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.http import urlencode

from chat.access import Customer

MAX_LISTED = 10_000


def transcript_url(conversation_id: object, **place: int | None) -> str:
    """`place` is a `turn` or a `message` to open it at."""
    query = urlencode({name: value for name, value in place.items() if value})
    return reverse("admin:chat_conversation_change", args=[conversation_id]) + (query and f"?{query}")


def name_of(user: Customer) -> str:
    """An imported customer's user name means nothing to staff."""
    return str(getattr(user, user.get_email_field_name(), "") or user.get_username())


def link(address: str, text: object) -> str:
    return format_html('<a href="{}">{}</a>', address, text)


def tag(text: object, tone: str = "") -> str:
    return format_html('<span class="tag {}">{}</span>', tone, text)


def timestamp(moment: Any) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S}"


class Capped(Paginator):
    """Counting a million rows would take longer than the rest of the page."""

    limit = MAX_LISTED

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.limit].count())


class LogList(ChangeList):
    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Any]) -> list[Any]:
        # Only this order has an index, whatever the address asks for.
        return list(self.model_admin.get_ordering(request))

    def page_numbers(self) -> list[Any]:
        return list(self.paginator.get_elided_page_range(self.page_num)) if self.multi_page else []


class Log(admin.ModelAdmin):
    actions = None
    change_list_template = "admin/log/list.html"
    list_max_show_all = 0
    list_per_page = 50
    paginator = Capped
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    sortable_by = ()
    # A join could lead SQLite away from the index that has the rows in order; admins prefetch instead.
    list_select_related = ()

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(f"chat.view_{self.opts.model_name}")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django would take any column, and `?result__contains=` reads a result without a record of it."""
        return any(lookup in one.parameters() for one in self.list_filter)  # type: ignore[union-attr]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return LogList

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        title = str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def check_permission(self, request: HttpRequest) -> None:
        posts = request.method == "POST"
        if not self.has_view_permission(request) or (posts and not self.has_change_permission(request)):
            raise PermissionDenied

    def load_for_reading(self, request: HttpRequest, object_id: str) -> Any:
        self.check_permission(request)
        if (row := self.get_object(request, object_id)) is None:
            raise Http404
        return row

    def page(self, request: HttpRequest, template: str, row: Model | str, **context: Any) -> TemplateResponse:
        shared = {**self.admin_site.each_context(request), "opts": self.opts, "title": str(row)}
        return TemplateResponse(request, template, {**shared, **context})
