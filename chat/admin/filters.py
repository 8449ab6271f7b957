"""Filters for the logs. Each reads its rows from an index, and none lists customers or counts rows."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from django import forms
from django.contrib import admin, auth
from django.db import connection
from django.db.models import F, Func, Model, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from chat.text import clean_text

MAX_CHOICES = 30
# Each of these leaves few rows, so its index is the one to use.
_NARROW = ("customer", "conversation", "q", "failed", "flagged")


def customer_ids(typed: str) -> list[Any]:
    """Those with this address or user name."""
    model: Any = auth.get_user_model()
    names = {model.USERNAME_FIELD, model.get_email_field_name()} & {one.name for one in model._meta.fields}
    wanted = Q(*((f"{name}__iexact", typed.strip()) for name in names), _connector=Q.OR)
    return list(model._default_manager.filter(wanted).values_list("pk", flat=True))


def values_in_use(model: type[Model], column: str) -> list[str]:
    """Hops from value to value in the column's index, where DISTINCT would read all of it."""
    smallest = f"SELECT MIN({column}) FROM {model._meta.db_table}"
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE found(value) AS ({smallest} UNION ALL "
            f"SELECT ({smallest} WHERE {column} > value) FROM found WHERE value IS NOT NULL) "
            f"SELECT value FROM found WHERE value <> '' LIMIT {MAX_CHOICES}"
        )
        return [value for (value,) in cursor.fetchall()]


class Pick(admin.SimpleListFilter):
    """One value of the column that the parameter is named after."""

    parameter_name: str

    @classmethod
    def parameters(cls) -> list[str]:
        return [cls.parameter_name]

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        choices = model_admin.opts.get_field(self.parameter_name).choices
        return choices or [(value, value) for value in values_in_use(model_admin.model, self.parameter_name)]

    def has_output(self) -> bool:
        # Django drops a filter that has no choices, and with it the filtering.
        return True

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (value := clean_text(self.value() or "")):
            return queryset
        if not any(request.GET.get(name) for name in _NARROW):
            return queryset.filter(**{self.parameter_name: value})
        # As an expression: without statistics, SQLite would as soon walk a million rows that are "ok".
        alias = f"{self.parameter_name}_unindexed"
        unindexed = Func(F(self.parameter_name), template="(%(expressions)s || '')")
        queryset = queryset.alias(**{alias: unindexed})
        return queryset.filter(**{alias: value})


def pick(column: str, title: str = "") -> type[Pick]:
    return type("Pick", (Pick,), {"parameter_name": column, "title": title or column})


class Switch(Pick):
    """One condition, on or off."""

    label: str
    condition: Q

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        return [("yes", self.label)]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(self.condition) if self.value() else queryset


class Typed(admin.ListFilter):
    """A small form. Input that is not valid shows its error and matches nothing."""

    template = "admin/log/filter.html"
    fields: dict[str, forms.Field]

    def __init__(self, request: HttpRequest, params: dict[str, Any], model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.model_admin = model_admin
        typed = {name: params.pop(name)[-1] for name in self.fields if name in params}
        self.form = type("Form", (forms.Form,), dict(self.fields))(typed, label_suffix="")

    @classmethod
    def parameters(cls) -> list[str]:
        return list(cls.fields)

    def expected_parameters(self) -> list[str | None]:
        return [*self.fields]

    def has_output(self) -> bool:
        return True

    def choices(self, changelist: Any) -> Iterator[Any]:
        self.others = [(name, value) for name, value in changelist.params.items() if name not in self.fields]
        for label, values in self.shortcuts().items():
            yield {
                "display": label,
                "query_string": changelist.get_query_string(values, list(self.fields)),
                "selected": values == {name: value for name, value in self.form.data.items() if value},
            }

    def shortcuts(self) -> dict[str, dict[str, str]]:
        return {}

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.form.is_valid():
            return queryset.none()
        given = {name: value for name, value in self.form.cleaned_data.items() if value}
        return queryset.filter(**dict(self.condition(name, value) for name, value in given.items()))

    def condition(self, name: str, value: Any) -> tuple[str, Any]:
        return name, value


class ByCustomer(Typed):
    title = "customer"
    fields = {"customer": forms.CharField(label="Email or user name", required=False)}

    def condition(self, name: str, value: Any) -> tuple[str, Any]:
        return "customer_id__in", customer_ids(value)


class ByConversation(Typed):
    title = "conversation"
    fields = {"conversation": forms.UUIDField(label="Its id", required=False)}

    def condition(self, name: str, value: Any) -> tuple[str, Any]:
        return "conversation_id", value


def _day(label: str) -> forms.Field:
    def check(day: date) -> None:
        # At the calendar's ends, a change of time zone overflows.
        if not 1970 <= day.year < 9000:
            raise forms.ValidationError("Enter a valid date.")

    widget = forms.DateInput({"type": "date"})
    return forms.DateField(label=label, required=False, widget=widget, validators=[check])


class ByDate(Typed):
    title = "date"
    fields = {"from": _day("From"), "to": _day("To")}

    def shortcuts(self) -> dict[str, dict[str, str]]:
        spans = {"Today": 0, "Past 7 days": 6, "Past 30 days": 29}
        since = {
            label: {"from": str(timezone.localdate() - timedelta(days))} for label, days in spans.items()
        }
        return {"Any date": {}, **since}

    def condition(self, name: str, value: Any) -> tuple[str, Any]:
        lookup, moment = ("gte", time.min) if name == "from" else ("lte", time.max)
        return f"{self.model_admin.time_field}__{lookup}", timezone.make_aware(
            datetime.combine(value, moment)
        )
