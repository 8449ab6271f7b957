"""Conversations and calls are a record: nobody edits them, superusers included."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from chat.models import Conversation, Message, ModelCall, ToolCall


class ReadOnly:
    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission


class MessageInline(ReadOnly, admin.StackedInline):
    model = Message
    fields = ["role", "state", "error_code", "text", "content", "created_at"]
    readonly_fields = ["content"]


@admin.register(Conversation)
class ConversationAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["__str__", "customer", "status", "updated_at"]
    ordering = ["-updated_at"]
    inlines = [MessageInline]


@admin.register(ModelCall)
class ModelCallAdmin(ReadOnly, admin.ModelAdmin):
    list_display = [
        "started_at",
        "model",
        "request_id",
        "stop_reason",
        "first_token_ms",
        "duration_ms",
        "cost",
        "estimated",
    ]


@admin.register(ToolCall)
class ToolCallAdmin(ReadOnly, admin.ModelAdmin):
    list_display = ["started_at", "customer", "name", "input", "outcome", "duration_ms"]
    list_filter = ["outcome"]
    readonly_fields = ["input"]
