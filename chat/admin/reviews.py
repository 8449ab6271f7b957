"""The review queue: read the reply in its transcript, give a verdict, move to the next."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.text import Truncator

from chat.admin.exports import Exportable, Row
from chat.admin.filters import ByDate, Pick
from chat.admin.log import link, name_of, tag, timestamp
from chat.admin.stale import gone
from chat.admin.transcript import page
from chat.fingerprints import fingerprint
from chat.models import Feedback, Message, Reading, Reason, Review
from chat.models.review import MAX_NOTE_LENGTH
from chat.privacy import cards
from chat.text import clean_text


def _chosen_reason(request: HttpRequest) -> str:
    return reason if (reason := request.GET.get("reason", "")) in Reason.values else ""


def _waiting(request: HttpRequest) -> QuerySet[Review]:
    reason = _chosen_reason(request)
    return Review.objects.filter(verdict="", **({reason: True} if reason else {})).order_by("pk")


def _address(request: HttpRequest, view: str, *args: object) -> str:
    """A reviewer who chose one reason stays with it."""
    reason = _chosen_reason(request)
    return reverse(f"admin:chat_review_{view}", args=args) + (reason and f"?reason={reason}")


def _version(review: Review) -> str:
    """The fingerprint of why the reply was queued, and of the verdict that it has."""
    comments = Feedback.objects.filter(message__turn=review.turn_id).values_list("comment", flat=True)
    return fingerprint(review.reasons, sorted(comments), review.verdict, review.note, review.reviewer_id)


def _what_changed(review: Review, verdict: str) -> str:
    news = "its verdict is now the one above" if review.verdict else "it has a new reason or comment"
    yours = f" Yours was “{Review.Verdict(verdict).label}”." if verdict else ""
    return f"Not saved. This review changed while you read it: {news}.{yours} Choose again to save."


class ByVerdict(Pick):
    title = parameter_name = "verdict"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        return [("any", "Reviewed"), *Review.Verdict.choices]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        return iter([{**default, "display": "Waiting"}, *others])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        verdict = clean_text(self.value() or "")
        return queryset.exclude(verdict="") if verdict == "any" else queryset.filter(verdict=verdict)


class ByReason(Pick):
    title = parameter_name = "reason"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[Any, Any]]:
        return Reason.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**{reason: True}) if (reason := _chosen_reason(request)) else queryset


class VerdictForm(forms.Form):
    verdict = forms.ChoiceField(
        choices=Review.Verdict.choices,
        error_messages=dict.fromkeys(["required", "invalid_choice"], "Choose a verdict."),
    )
    note = forms.CharField(required=False)

    def clean_note(self) -> str:
        # Measured after cleaning, because a browser counts a line break as one character and sends two.
        if len(note := clean_text(self.cleaned_data["note"])) > MAX_NOTE_LENGTH:
            raise forms.ValidationError(f"A note can have {MAX_NOTE_LENGTH:,} characters.")
        return note


@admin.register(Review)
class ReviewAdmin(Exportable):
    time_field = "queued_at"
    ordering = ["-id"]
    change_list_template = "admin/review/list.html"
    list_display_links = None
    list_filter = [ByVerdict, ByReason, ByDate]
    export_permission = "chat.export_conversation"
    export_action = Reading.Action.TRANSCRIPT_EXPORT
    export_batch = 100
    export_columns = [
        *("id", "queued_at", "conversation", "turn", "reasons", "question", "reply", "comment"),
        *("verdict", "note", "reviewer", "reviewed_at"),
    ]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perms(["chat.view_review", page.PERMISSION])

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_view_permission(request) and request.user.has_perm("chat.change_review")

    def get_urls(self) -> list[URLPattern]:
        first = path("next/", self.admin_site.admin_view(self.first_view), name="chat_review_next")
        return [first, *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Review]:
        return super().get_queryset(request).prefetch_related("conversation__customer", "reviewer")

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        return ["-id"] if request.GET.get("verdict") else ["id"]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        @admin.display(description="conversation")
        def reply(review: Review) -> str:
            return link(_address(request, "change", review.pk), review.conversation)

        decided = ["verdict", "remark", "reviewer"] if request.GET.get("verdict") else []
        return [reply, "why", "who", "queued", *decided]

    def why(self, review: Review) -> str:
        tags = [tag(one.label, "alarm" if one == Reason.NOT_YOURS else "bad") for one in review.reasons]
        return format_html_join(" ", "{}", zip(tags))

    @admin.display(description="customer")
    def who(self, review: Review) -> str:
        return name_of(review.conversation.customer)

    def queued(self, review: Review) -> str:
        return timestamp(review.queued_at)

    @admin.display(description="note")
    def remark(self, review: Review) -> str:
        return Truncator(review.note).chars(80)

    def first_view(self, request: HttpRequest) -> HttpResponse:
        self.check_permission(request)
        return redirect(self._following(request, 0))

    def _following(self, request: HttpRequest, after: int) -> str:
        """The next that waits; after the last, those that were skipped; then the list."""
        ids = _waiting(request).exclude(pk=after).values_list("pk", flat=True)
        found = ids.filter(pk__gt=after).first() or ids.first()
        return _address(request, "change", found) if found else _address(request, "changelist")

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            review = self.load_for_reading(request, object_id)
            if request.method == "POST":
                return self._decide(request, review)
        except (Http404, Review.DoesNotExist):
            if note := request.POST.get("note"):
                return gone(self, request, note)
            messages.warning(
                request, "That review is gone: its rating was taken back or its conversation erased."
            )
            return redirect(self._following(request, 0))
        return self._show(request, review, verdict=review.verdict, note=review.note)

    def _decide(self, request: HttpRequest, review: Review) -> HttpResponse:
        form, sent = VerdictForm(request.POST), request.POST
        errors = [error for name in form.errors for error in form.errors[name]]
        verdict, typed = (form.cleaned_data.get(name, "") for name in ("verdict", "note"))
        note = cards.mask(typed, review.conversation.customer)
        masked = fingerprint(note) if note != typed else ""
        if masked not in ("", sent.get("masked")):
            errors.append(f"The note holds what looks like a card number. Save again to store it as: {note}")
        with transaction.atomic():
            review = Review.objects.select_for_update().get(pk=review.pk)
            is_repeat = (review.verdict, review.note, review.reviewer_id) == (verdict, note, request.user.pk)
            if not is_repeat and _version(review) != sent.get("version"):
                errors.insert(0, _what_changed(review, verdict))
                # So that Enter, pressed once more, replaces nothing.
                verdict = ""
            if not (errors or is_repeat):
                review.verdict, review.note = verdict, note
                review.reviewer_id, review.reviewed_at = request.user.pk, timezone.now()
                review.save()
                self.log_change(request, review, f"Verdict: {verdict}")
        if errors:
            return self._show(
                request, review, verdict=verdict, note=sent.get("note"), masked=masked, errors=errors
            )
        messages.success(request, f"{review}: {review.get_verdict_display()}.")
        return redirect(self._following(request, review.pk))

    def _show(self, request: HttpRequest, review: Review, **form: Any) -> HttpResponse:
        return self.page(
            request,
            "admin/review/page.html",
            review,
            review=review,
            reasons=self.why(review),
            form=form,
            verdicts=Review.Verdict.choices,
            version=_version(review),
            max_note=str(MAX_NOTE_LENGTH),
            can_change=self.has_change_permission(request),
            waiting=_waiting(request).count(),
            following=self._following(request, review.pk),
            transcript=page.open_transcript(request, review.conversation, turn_id=review.turn_id),
        )

    def export_rows(self, batch: list[Review]) -> Iterable[Row]:
        said = Message.objects.defer("content").select_related("feedback")
        prefetch_related_objects(batch, Prefetch("turn__messages", said))
        for review in batch:
            turn = list(review.turn.messages.all())
            replies = [one for one in turn if one.role == Message.Role.ASSISTANT]
            yield {
                **{
                    name: getattr(review, name)
                    for name in ("id", "queued_at", "verdict", "note", "reviewed_at")
                },
                "conversation": review.conversation_id,
                "turn": review.turn_id,
                "reasons": review.reasons,
                "question": "\n\n".join(one.text for one in turn if one.role == Message.Role.CUSTOMER),
                "reply": "".join(one.text for one in replies),
                "comment": "".join(one.feedback.comment for one in replies if hasattr(one, "feedback")),
                "reviewer": review.reviewer and review.reviewer.get_username(),
            }
