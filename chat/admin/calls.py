"""The logs of tool calls and model calls."""

import json
from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import Truncator

from chat.admin import readings
from chat.admin.exports import Exportable, Row
from chat.admin.filters import ByConversation, ByCustomer, ByDate, Pick, Switch, pick
from chat.admin.log import Log, link, name_of, tag, timestamp, transcript_url
from chat.admin.transcript.page import may_read
from chat.admin.transcript.steps import ToolStep, duration, outcome_of, tone
from chat.events import USAGE_FIELDS
from chat.models import ModelCall, Reading, ToolCall
from chat.tools import registry


def describe_tool_call(call: ToolCall) -> Row:
    fields = (
        *("id", "started_at", "round", "prefetch", "ran_by"),
        *("outcome", "duration_ms", "result", "late_result"),
    )
    return {"tool": call.name, "arguments": call.input, **{name: getattr(call, name) for name in fields}}


def describe_model_call(call: ModelCall) -> Row:
    fields = (
        *("id", "started_at", "round", "model", "prompt_version", "request_id", "first_token_ms"),
        *("duration_ms", "stop_reason", "error", *USAGE_FIELDS, "cost", "estimated"),
    )
    return {name: getattr(call, name) for name in fields}


class Calls(Log):
    time_field = "started_at"
    ordering = ["-started_at", "-pk"]

    def when(self, call: Any) -> str:
        return timestamp(call.started_at)

    def took(self, call: Any) -> str:
        return duration(call.duration_ms)

    def transcript(self, call: Any) -> str | None:
        place = call.conversation_id and transcript_url(call.conversation_id, turn=call.turn_id)
        return link(place, "Open") if place else None


class ByTool(Pick):
    title, parameter_name = "tool", "name"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        # Ours always, or names that the model made up could crowd them out.
        return {
            **{name: name for name in registry.tools()},
            **dict(super().lookups(request, model_admin)),
        }.items()


class ByOrigin(Pick):
    title, parameter_name = "origin", "prefetch"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        return [("no", "Asked for by the model"), ("yes", "Prefetch")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(prefetch=self.value() == "yes") if self.value() else queryset


@admin.register(ToolCall)
class ToolCallAdmin(Calls, Exportable):
    list_display = ["when", "who", "asked", "ending", "took", "transcript"]
    list_filter = [ByTool, pick("outcome"), ByOrigin, ByCustomer, ByDate, ByConversation]
    export_permission = "chat.export_toolcall"
    export_action = Reading.Action.TOOL_EXPORT
    export_columns = [
        *("id", "started_at", "customer", "conversation", "turn", "round", "tool", "prefetch", "ran_by"),
        *("arguments", "outcome", "duration_ms", "result", "late_result"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ToolCall]:
        return super().get_queryset(request).prefetch_related("customer")

    @admin.display(description="customer")
    def who(self, call: ToolCall) -> str | None:
        name = call.customer and name_of(call.customer)
        return link(f"?{urlencode({'customer': name})}", name) if name else None

    @admin.display(description="call")
    def asked(self, call: ToolCall) -> str:
        pairs = call.input.items() if isinstance(call.input, dict) else [("unreadable", call.input)]
        text = ", ".join(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in pairs
        )
        tool = f"{call.name} ({call.ran_by})" if call.ran_by else call.name
        origin = tag("Prefetch") if call.prefetch else ""
        return format_html('{} {}<p class="snippet">{}</p>', tool, origin, Truncator(text[:200]).chars(80))

    @admin.display(description="outcome")
    def ending(self, call: ToolCall) -> str:
        return tag(outcome_of(call), tone(call))

    def check_permission(self, request: HttpRequest) -> None:
        """A call is part of its transcript, which sends its reader here for a long result."""
        if request.method == "POST" or not may_read(request.user):
            super().check_permission(request)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        call, may_list = self.load_for_reading(request, object_id), self.has_view_permission(request)
        if not (may_list or call.conversation_id):
            raise PermissionDenied
        readings.record(request.user, Reading.Action.TOOL_RESULT, [call.conversation_id], str(call.pk))
        return self.page(
            request,
            "admin/log/tool_call.html",
            call,
            step=ToolStep(call, whole=True),
            customer=call.customer and name_of(call.customer),
            transcript=self.transcript(call),
            list_is_closed=not may_list,
        )

    def export_rows(self, batch: list[ToolCall]) -> Iterable[Row]:
        for call in batch:
            customer = call.customer and name_of(call.customer)
            place = {"customer": customer, "conversation": call.conversation_id, "turn": call.turn_id}
            yield {**describe_tool_call(call), **place}


class Failed(Switch):
    title, parameter_name, label, condition = "error", "failed", "With an error", ~Q(error="")


@admin.register(ModelCall)
class ModelCallAdmin(Calls):
    list_display = ["when", "purpose", "asked", "ending", "took", "price", "transcript"]
    list_filter = [pick("model"), pick("purpose"), Failed, ByDate, ByConversation]
    # The conversation would show as its title, to somebody who may not read conversations.
    exclude = ["conversation", "turn"]
    readonly_fields = ["transcript"]

    @admin.display(description="model and request")
    def asked(self, call: ModelCall) -> str:
        return format_html('{}<p class="snippet">{}</p>', call.model, call.request_id)

    @admin.display(description="ended with")
    def ending(self, call: ModelCall) -> str:
        return tag(Truncator(call.error).chars(32), "bad") if call.error else call.stop_reason

    @admin.display(description="cost (US$)")
    def price(self, call: ModelCall) -> str:
        return f"{'≈ ' * call.estimated}{call.cost:.4f}"
