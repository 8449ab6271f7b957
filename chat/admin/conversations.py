"""Conversations are a record: nobody edits them, superusers included."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.http import urlencode

from chat.admin import readings, search
from chat.admin.calls import describe_model_call, describe_tool_call
from chat.admin.exports import Exportable, Row
from chat.admin.filters import ByConversation, ByCustomer, ByDate, Switch, pick
from chat.admin.log import Capped, link, name_of, tag, timestamp, transcript_url
from chat.admin.transcript import live, page, steps
from chat.models import Conversation, Message, Reading

# Each conversation that a search lists has to be searched.
MAX_FOUND = 500


class Flagged(Switch):
    title, parameter_name, label, condition = "flag", "flagged", "Tried others' orders", Q(flagged=True)


class ById(ByConversation):
    def condition(self, name: str, value: Any) -> tuple[str, Any]:
        return "pk", value


@admin.register(Conversation)
class ConversationAdmin(Exportable):
    time_field = "updated_at"
    ordering = ["-updated_at", "-pk"]
    list_display = ["conversation", "who", "subject", "status", "last_message"]
    list_display_links = None
    list_filter = [Flagged, pick("status"), pick("topic"), ByCustomer, ByDate, ById]
    search_fields = ["title"]
    search_help_text = 'Words or a "phrase" from a message, an order number, or a customer\'s email address.'
    export_permission = "chat.export_conversation"
    export_action = Reading.Action.TRANSCRIPT_EXPORT
    export_batch = 20
    export_columns = [
        *("conversation", "customer", "message", "created_at", "role", "state", "error_code", "text"),
        *("photos", "rating", "comment", "model_calls", "tool_calls"),
    ]

    def get_urls(self) -> list[URLPattern]:
        frames = path("<uuid:conversation_id>/live/", live.frames, name="chat_conversation_live")
        return [frames, *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conversation]:
        return super().get_queryset(request).prefetch_related("customer")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if not (typed := search_term.strip()):
            return queryset, False
        found = search.search(queryset, typed)
        if getattr(request.resolver_match, "url_name", "") == "chat_conversation_export":
            return found, False
        # Searched once, instead of once for the count and again for the page.
        newest = list(found.values_list("pk", flat=True)[:MAX_FOUND])
        return self.get_queryset(request).filter(pk__in=newest).order_by(*self.ordering), False

    def get_paginator(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Capped:
        paginator = Capped(*args, **kwargs)
        if request.GET.get("q", "").strip():
            paginator.limit = MAX_FOUND
        return paginator

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        response = super().changelist_view(request, extra_context)
        listing = (getattr(response, "context_data", None) or {}).get("cl")
        if listing and (typed := listing.query.strip()):
            matches = search.newest_matches([found.pk for found in listing.result_list], typed)
            readings.record(request.user, Reading.Action.SEARCH, [found.pk for found in listing.result_list])
            for found in listing.result_list:
                if message := matches.get(found.pk):
                    found.match = message, search.snippet(message.text, typed)
        return response

    def conversation(self, conversation: Conversation) -> str:
        message, snippet = getattr(conversation, "match", (None, ""))
        return format_html(
            "<b>{}</b> {}{}",
            link(transcript_url(conversation.pk, message=message and message.pk), conversation),
            tag("Flagged", "alarm") if conversation.flagged else "",
            format_html('<p class="snippet">{}: {}</p>', message.get_role_display(), snippet)
            if message
            else "",
        )

    @admin.display(description="customer")
    def who(self, conversation: Conversation) -> str:
        name = name_of(conversation.customer)
        return link(f"?{urlencode({'customer': name})}", name)

    @admin.display(description="topic")
    def subject(self, conversation: Conversation) -> str:
        return conversation.get_topic_display()

    def last_message(self, conversation: Conversation) -> str:
        return timestamp(conversation.updated_at)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        conversation = self.load_for_reading(request, object_id)
        return self.page(
            request,
            "admin/transcript/page.html",
            conversation,
            transcript=page.open_transcript(request, conversation),
            can_export=self.has_export_permission(request),
        )

    def conversation_of(self, row: Conversation) -> Any:
        return row.pk

    def export_batches(self, rows: QuerySet[Conversation]) -> Iterator[list[Conversation]]:
        """By keys read at the start: a new message moves a conversation to where the export has been."""
        keys = list(rows.values_list("pk", flat=True))
        for start in range(0, len(keys), self.export_batch):
            wanted = keys[start : start + self.export_batch]
            found = Conversation.objects.prefetch_related("customer").in_bulk(wanted)
            yield [found[key] for key in wanted if key in found]

    def export_rows(self, batch: list[Conversation]) -> Iterable[Row]:
        found = Message.objects.filter(conversation__in=batch).defer("content").select_related("feedback")
        places = {conversation.pk: (place, conversation) for place, conversation in enumerate(batch)}
        messages = sorted(found.prefetch_related("photos"), key=lambda one: places[one.conversation_id][0])
        calls = steps.calls_by_reply(messages)
        for message in messages:
            feedback = getattr(message, "feedback", None)
            yield {
                "conversation": message.conversation_id,
                "customer": name_of(places[message.conversation_id][1].customer),
                "message": message.pk,
                **{
                    name: getattr(message, name)
                    for name in ("created_at", "role", "state", "error_code", "text")
                },
                "photos": [photo.get_absolute_url() for photo in message.photos.all()],
                "rating": feedback and feedback.rating,
                "comment": feedback and feedback.comment,
                "model_calls": [describe_model_call(call) for call in calls[message.pk].model],
                "tool_calls": [describe_tool_call(call) for call in calls[message.pk].tool],
            }
