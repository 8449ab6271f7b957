"""Compares three versions of a form: the one that its user saw, the one they sent, and the stored one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django import forms
from django.forms.formsets import DELETION_FIELD_NAME, TOTAL_FORM_COUNT, ManagementForm
from django.forms.models import InlineForeignKeyField
from django.forms.widgets import ChoiceWidget
from django.http import QueryDict
from django.utils.choices import flatten_choices
from django.utils.text import capfirst

from chat.fingerprints import fingerprint

# The hidden input with a fingerprint for each field and each inline row.
SEEN = "_seen"


@dataclass
class Change:
    """`typed` is what the user entered and the form no longer holds."""

    what: str
    now: str
    typed: str = ""
    was: str = ""


def _widget(field: forms.BoundField) -> Any:
    """Without the wrapper that the admin puts round a relation."""
    return getattr(field.field.widget, "widget", field.field.widget)


def _texts(widget: forms.Widget, value: Any) -> list[str]:
    """The same for a stored value as for what a browser sends back if nobody touches it."""
    if isinstance(widget, forms.MultiWidget):
        parts: Any = value if isinstance(value, list) else widget.decompress(value)
        return [text for pair in zip(widget.widgets, parts, strict=True) for text in _texts(*pair)]
    if isinstance(widget, forms.CheckboxInput):
        return ["Yes" if value else "No"]
    shown = widget.format_value(value)
    texts = [
        "\n".join(str(one).strip().splitlines())
        for one in (shown if isinstance(shown, list) else [shown or ""])
    ]
    return sorted(filter(None, texts))


def _in_words(field: forms.BoundField, value: Any) -> str:
    widget = _widget(field)
    texts = _texts(widget, value)
    if isinstance(widget, ChoiceWidget):
        choices: Any = flatten_choices(widget.choices)
        labels = {str(key): str(label) for key, label in choices}
        return ", ".join(labels.get(text, text) for text in texts) or "(empty)"
    return " ".join(texts) or "(empty)"


def _fields(form: Any) -> list[forms.BoundField]:
    """Those that hold the row's own values."""
    plumbing = (DELETION_FIELD_NAME, form.instance._meta.pk.name)
    return [
        field
        for field in form
        if not (
            field.name in plumbing or field.field.disabled or isinstance(field.field, InlineForeignKeyField)
        )
    ]


def _row(formset: Any, pk: object) -> str:
    return fingerprint(formset.prefix, str(pk))


def _mark(row: str, field: forms.BoundField, value: Any) -> str:
    """With the label, because it can say what a value means, such as the day that a budget is for."""
    return fingerprint(row, field.name, field.label, _texts(_widget(field), value))


def fingerprints(form: forms.ModelForm, inlines: list[Any]) -> str:
    """Of unbound forms, and before a `Comparison` has put anything into them."""
    rows = {"": form}
    for inline in inlines:
        rows |= {_row(inline.formset, one.instance.pk): one for one in inline.formset.initial_forms}
    marks = [_mark(row, field, field.value()) for row, one in rows.items() for field in _fields(one)]
    return " ".join([*filter(None, rows), *marks])


class Comparison:
    """Lists what changed behind the user's back, and copies their other edits into today's unbound forms."""

    def __init__(self, sent: QueryDict) -> None:
        self.sent = sent
        self.seen = set(sent.get(SEEN, "").split())

    def changes(self, form: forms.ModelForm, inlines: list[Any]) -> list[Change]:
        found = list(self._merge("", form, ""))
        for inline in inlines:
            found += self._merge_inline(inline)
        return found

    def edits(self, row: str, form: Any, prefix: str) -> str:
        """What the user typed into a row that is gone."""
        sent = [(field, self._value(field, prefix)) for field in _fields(form)]
        return "\n".join(
            f"{field.label}: {_in_words(field, value)}"
            for field, value in sent
            if _mark(row, field, value) not in self.seen
        )

    def _value(self, field: forms.BoundField, prefix: str) -> Any:
        return _widget(field).value_from_datadict(self.sent, {}, prefix + field.name)

    def _merge(self, row: str, form: Any, prefix: str, title: str = "") -> Iterator[Change]:
        for field in _fields(form):
            value = self._value(field, prefix)
            stored, sent = _mark(row, field, field.value()), _mark(row, field, value)
            if stored == sent:
                continue
            if stored in self.seen:
                _fill(field, value)
                continue
            what, now = f"{title}{field.label}", _in_words(field, field.value())
            if sent in self.seen:
                yield Change(what, now, was=_in_words(field, value))
            else:
                yield Change(what, now, typed=_in_words(field, value))

    def _merge_inline(self, inline: Any) -> Iterator[Change]:
        formset, kind, blank = inline.formset, capfirst(inline.opts.verbose_name), inline.formset.empty_form
        prefixes, added = self._sent_rows(formset)
        if added:
            formset.extra = len(added)
            del formset.forms
            for form, prefix in zip(formset.extra_forms, added, strict=False):
                for field in _fields(form):
                    _fill(field, self._value(field, prefix))
        for form in formset.initial_forms:
            row, title = _row(formset, form.instance.pk), f"{kind} “{form.instance}”"
            if (sent_as := prefixes.pop(row, None)) is None:
                if row not in self.seen:
                    yield Change(title, "Added")
                continue
            changes = (
                list(self._merge(row, form, sent_as, f"{title}: ")) if inline.has_change_permission else []
            )
            yield from changes
            if formset.can_delete and self.sent.get(sent_as + DELETION_FIELD_NAME):
                if changes:
                    yield Change(title, "Kept, because it changed", "Delete")
                else:
                    _fill(form[DELETION_FIELD_NAME], True)
        # An inline that is cut into pages moves its rows up when earlier ones are deleted.
        related = formset.model._base_manager.filter(**{formset.fk.name: formset.instance})
        elsewhere = {_row(formset, pk) for pk in related.values_list("pk", flat=True)} if prefixes else set()
        for row, prefix in prefixes.items():
            first = _fields(blank)[0]
            title = f"{kind} “{_in_words(first, self._value(first, prefix))}”"
            yield Change(
                title, "On another page" if row in elsewhere else "Deleted", self.edits(row, blank, prefix)
            )

    def _sent_rows(self, formset: Any) -> tuple[dict[str, str], list[str]]:
        """The prefixes of the inputs: by row for stored rows, and of the rows that the user added."""
        stored, added = {}, []
        counts: Any = ManagementForm(self.sent, prefix=formset.prefix)
        counts.full_clean()
        for index in range(min(counts.cleaned_data[TOTAL_FORM_COUNT], formset.absolute_max)):
            prefix = f"{formset.add_prefix(index)}-"
            if pk := self.sent.get(prefix + formset.model._meta.pk.name):
                stored[_row(formset, pk)] = prefix
            elif not self.sent.get(prefix + DELETION_FIELD_NAME):
                added.append(prefix)
        return stored, added


def _fill(field: forms.BoundField, value: Any) -> None:
    field.initial = value
    # Django would send the value twice, and then take it for unchanged.
    field.field.show_hidden_initial = False
