"""An order's items and shipments, a page at a time: by default Django refuses a form of over 1,000 fields."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.forms.models import BaseInlineFormSet
from django.http import HttpRequest, QueryDict
from django.utils.http import urlencode

PER_PAGE = 50
# With those that are being added. An item sends 8 fields, a shipment 7, and the rest of the page about 25.
MOST_ROWS = 64


def page_query(request: HttpRequest) -> str:
    """Keeps the pages in the form's address, which Django would replace with the list's filters."""
    pages = {name: request.GET[name] for name in request.GET if name.endswith("-page")}
    return f"?{urlencode(pages)}" if pages else ""


class PagedFormSet(BaseInlineFormSet):
    query: QueryDict

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        rows: Any = self.queryset
        paginator = Paginator(rows.values_list("pk", flat=True), PER_PAGE)
        self.page = paginator.get_page(self.query.get(f"{self.prefix}-page"))
        self.queryset = rows.filter(pk__in=list(self.page))

    def page_links(self) -> list[tuple[Any, str]]:
        """Each page's number and address, which is blank for this page and for a gap."""
        links, query = [], self.query.copy()
        for number in self.page.paginator.get_elided_page_range(self.page.number):
            query[f"{self.prefix}-page"] = str(number)
            is_link = isinstance(number, int) and number != self.page.number
            links.append((number, f"?{query.urlencode()}#{self.prefix}-group" if is_link else ""))
        return links


class PagedInline(admin.TabularInline):
    formset = PagedFormSet
    template = "admin/orders/lines.html"
    extra = 0
    max_num = MOST_ROWS

    def get_formset(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:
        formset: Any = super().get_formset(request, obj, **kwargs)  # a new class at each call
        formset.query = request.GET
        return formset
