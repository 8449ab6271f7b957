"""Streams a filtered log as CSV or JSON Lines, a batch at a time."""

import csv
import io
import json
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import URLPattern, re_path
from django.utils import timezone
from django.utils.http import content_disposition_header

from chat.admin import readings
from chat.admin.log import Log
from chat.background import run_slow

Row = dict[str, Any]

CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}
# A spreadsheet that expects semicolons starts cells inside ours too, so formulas there are marked as well.
_FORMULA = re.compile(r"""\A(?=\s*[=+\-@＝＋－＠]|[\t\r\n])|(?<=[;\r\n])(?=[ \t"]*(=|[+\-@][^;\r\n]*[(|]))""")


def _plain(value: Any) -> str:
    match value:
        case datetime():
            return value.isoformat()
        case Decimal():
            return f"{value:f}"
    return str(value)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return _FORMULA.sub("'", _json(value) if isinstance(value, dict | list) else _plain(value))


def as_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


class Exportable(Log):
    """Its `ordering` must be descending by one column and then by key, which is how batches are cut."""

    export_permission: str
    export_action: str
    export_columns: list[str]
    export_batch = 500

    def export_rows(self, batch: list[Any]) -> Iterable[Row]:
        raise NotImplementedError

    def conversation_of(self, row: Any) -> Any:
        return row.conversation_id

    def has_export_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request) and request.user.has_perm(self.export_permission)

    def get_urls(self) -> list[URLPattern]:
        view, name = self.admin_site.admin_view(self.export_view), f"chat_{self.opts.model_name}_export"
        return [re_path(r"^export\.(?P<form>csv|jsonl)$", view, name=name), *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"can_export": self.has_export_permission(request), **(extra_context or {})}
        return super().changelist_view(request, context)

    def export_view(self, request: HttpRequest, form: str) -> HttpResponseBase:
        if not self.has_export_permission(request):
            raise PermissionDenied
        try:
            listing = self.get_changelist_instance(request)
        except IncorrectLookupParameters:
            raise BadRequest("Unknown filter or page.") from None
        for spec in listing.filter_specs:
            if errors := getattr(spec, "form", None) and spec.form.errors:  # type: ignore[attr-defined]
                return HttpResponse(errors.as_text(), "text/plain; charset=utf-8", status=400)
        name = f"{self.opts.verbose_name_plural}-{timezone.localdate()}.{form}".replace(" ", "-")
        return StreamingHttpResponse(
            self._body(request.user, listing.queryset.order_by(*self.ordering or ()), form),
            content_type=CONTENT_TYPES[form],
            headers={"Content-Disposition": content_disposition_header(True, name) or ""},
        )

    async def _body(self, reader: Any, rows: QuerySet[Any], form: str) -> AsyncIterator[bytes]:
        """Asynchronous, or Django would gather it whole. No cursor stays open while the client reads."""
        # The mark tells Excel that the file is UTF-8.
        yield as_csv([self.export_columns]).encode("utf-8-sig") if form == "csv" else b""
        batches, recorded = self.export_batches(rows), set[Any]()
        while (text := await run_slow(self._next_text, reader, batches, form, recorded)) is not None:
            yield text.encode()

    def export_batches(self, rows: QuerySet[Any]) -> Iterator[list[Any]]:
        column, rest = str(rows.query.order_by[0]).removeprefix("-"), rows
        while batch := list(rest[: self.export_batch]):
            yield batch
            edge = getattr(batch[-1], column)
            rest = rows.filter(**{f"{column}__lte": edge}).exclude(**{column: edge}, pk__gte=batch[-1].pk)

    def _next_text(
        self, reader: Any, batches: Iterator[list[Any]], form: str, before: set[Any]
    ) -> str | None:
        """`before` holds the conversations of the last batch, whose export is on record already."""
        if (batch := next(batches, None)) is None:
            return None
        included = set(map(self.conversation_of, batch))
        detail = f"{self.opts.verbose_name_plural}, as {form}"
        readings.record(reader, self.export_action, included - before, detail)
        before.clear()
        before.update(included)
        table = [[row[name] for name in self.export_columns] for row in self.export_rows(batch)]
        if form == "csv":
            return as_csv(table)
        return "".join(_json(dict(zip(self.export_columns, row, strict=True))) + "\n" for row in table)
