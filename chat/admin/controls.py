"""The off switch, today's budget and the notice, on one page."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from chat import limits
from chat.admin.stale import RefusesStaleSaves
from chat.models import Controls
from chat.text import clean_text


class ControlsForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.day = limits.today()
        if "budget" in self.fields:
            # The label is part of the fingerprint, so a budget typed before midnight is not saved after it.
            self.fields["budget"].label = f"Budget for {self.day} (US$)"
        # Saving the page for another reason must not carry an earlier day's budget into today.
        if self.instance.budget_day != self.day:
            self.initial["budget"] = None
        if not self.instance.current_notice:
            self.initial.update(notice="", notice_until=None)

    def clean(self) -> None:
        data = self.cleaned_data
        data["notice"] = clean_text(data.get("notice", ""))
        if data["notice"] and not (data.get("notice_until") and data["notice_until"] > timezone.now()):
            self.add_error(
                "notice_until", "Give a time in the future, so that the notice cannot be forgotten."
            )
        if (data.get("budget") or 0) < 0:
            self.add_error("budget", "A budget cannot be negative.")


@admin.register(Controls)
class ControlsAdmin(RefusesStaleSaves):
    form = ControlsForm
    fieldsets = [
        (None, {"fields": ["assistant_on"]}),
        ("Budget", {"fields": ["spent_today", "budget"]}),
        ("Notice", {"fields": ["notice", "notice_until"]}),
    ]
    readonly_fields = ["spent_today"]

    @admin.display(description="Spent today (UTC)")
    def spent_today(self, controls: Controls) -> str:
        return f"US${limits.shop_spend():.2f} of US${limits.shop_budget(controls):.2f}"

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_delete_permission = has_add_permission

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Controls:
        return Controls.current()

    def lock(self, request: HttpRequest, object_id: str) -> Controls:
        """The row does not exist until something is stored in it."""
        return Controls.objects.select_for_update().get_or_create(pk=1)[0]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:chat_controls_change", 1)

    def save_model(self, request: HttpRequest, obj: Controls, form: Any, change: bool) -> None:
        obj.budget_day = form.day
        obj.save(update_fields=[*form.fields, "budget_day"])
