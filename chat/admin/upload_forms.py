"""The import command's options as a form, and its messages in the form's words."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.utils import timezone

from chat.models import OrderStatus
from chat.orders.importing.options import KEEP_CHOICES, SWITCHES, flag, read_pair
from chat.orders.uploads import MAX_UPLOAD_BYTES

TOO_LARGE = (
    f"The file is larger than {MAX_UPLOAD_BYTES // 1_000_000} MB. Split it, or use the import_orders command."
)
_AS_FILE_SHOWS = ("", "As the file shows")


class PairsField(forms.CharField):
    widget = forms.Textarea({"rows": 2})

    def __init__(self, choices: Sequence[str], **options: Any) -> None:
        super().__init__(required=False, **options)
        self.choices = choices

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map("=".join, value.items())) if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, str]:
        lines = [line.strip(" '") for line in super().clean(value).splitlines()]
        try:
            return dict(read_pair(line, self.choices) for line in lines if line)
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


def _switch(name: str, label: str) -> forms.BooleanField:
    return forms.BooleanField(required=False, label=label, help_text=f"{SWITCHES[name].capitalize()}.")


class OptionsForm(forms.Form):
    date_order = forms.ChoiceField(
        required=False,
        choices=[
            _AS_FILE_SHOWS,
            ("dmy", "dmy: day first"),
            ("mdy", "mdy: month first"),
            ("ymd", "ymd: year first"),
        ],
        help_text="How to read 03/04/2026.",
    )
    decimal = forms.ChoiceField(
        required=False,
        label="Decimal mark",
        choices=[_AS_FILE_SHOWS, ("point", "point: 1,234.50"), ("comma", "comma: 1.234,50")],
        help_text="How to read 1.234.",
    )
    encoding = forms.CharField(
        required=False, max_length=40, help_text="If not UTF-8, such as cp1252 or utf-16."
    )
    sheet = forms.CharField(required=False, strip=False, help_text="If several sheets hold orders.")
    statuses = PairsField(
        OrderStatus.values,
        label="Own statuses",
        help_text="One to a line, such as ready for pickup=processing.",
    )
    keep = PairsField(
        KEEP_CHOICES,
        label="Rows that disagree",
        help_text="Which value counts, one column to a line, such as email=first or status=last.",
    )
    exported_at = forms.DateTimeField(
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}),
        help_text="If not when the file was last saved. An older file does not overwrite newer orders.",
    )
    reassign = _switch("reassign", "Reassign")
    skip_unknown = _switch("skip_unknown", "Skip unknown orders")
    allow_rollback = _switch("allow_rollback", "Allow rollback")
    replace_shipments = _switch("replace_shipments", "Replace shipments")

    def options(self) -> dict[str, Any]:
        """Those that were given, as JSON."""
        given = {name: value for name in OptionsForm.base_fields if (value := self.cleaned_data[name])}
        if "exported_at" in given:
            given["exported_at"] = given["exported_at"].isoformat()
        return given

    @classmethod
    def showing(cls, options: dict[str, Any]) -> "OptionsForm":
        stated = options.get("exported_at")
        return cls(initial=options | {"exported_at": stated and datetime.fromisoformat(stated)})

    def reword(self, message: str) -> str:
        for name in OptionsForm.base_fields:
            label = f"“{self[name].label}”"
            message = message.replace(f"Add {flag(name)}", f"Use {label}")
            message = message.replace(f"add {flag(name)}", f"use {label}")
            message = re.sub(rf"{flag(name)}\b", label, message)
        return message

    def split(self, messages: Sequence[str]) -> dict[str, list[forms.BoundField]]:
        """The options that are in play, and the rest."""
        fields = [self[name] for name in OptionsForm.base_fields]
        text = " ".join(messages)
        asked = [field for field in fields if flag(field.name) in text or field.value() or field.errors]
        return {"asked": asked, "others": [field for field in fields if field not in asked]}


class UploadForm(OptionsForm):
    file = forms.FileField(
        widget=forms.FileInput(
            {
                "accept": ".csv,.tsv,.txt,.xlsx",
                "data-max-bytes": MAX_UPLOAD_BYTES,
                "data-too-large": TOO_LARGE,
            }
        ),
        help_text=f"CSV or xlsx, up to {MAX_UPLOAD_BYTES // 1_000_000} MB.",
    )
    # An upload does not carry the file's time, so the page's script adds it, in seconds.
    saved_at = forms.FloatField(required=False, widget=forms.HiddenInput)

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MAX_UPLOAD_BYTES:
            raise forms.ValidationError(TOO_LARGE)
        return self.cleaned_data["file"]

    def written_at(self) -> datetime:
        seconds, now = self.cleaned_data["saved_at"] or 0, timezone.now()
        return datetime.fromtimestamp(seconds, UTC) if 0 < seconds < now.timestamp() else now
