"""Cases as the inbox lists them. The same few queries for any number."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.template.loader import render_to_string
from django.utils import timezone

from chat.admin.log import name_of
from chat.models import Case, Message
from chat.stats.charts import span

MAX_IN_GROUP = 50
MINUTE = timedelta(minutes=1)


def since(moment: datetime) -> str:
    """In whole minutes, because a page is redrawn only now and then."""
    minutes = (timezone.now() - moment) // MINUTE
    return span(minutes * 60_000) if minutes > 0 else "under 1 min"


@dataclass(frozen=True)
class Row:
    case: Case
    # When the customer wrote, if theirs is the last word.
    unanswered_at: datetime | None

    @property
    def customer(self) -> str:
        return name_of(self.case.conversation.customer)

    @property
    def agent(self) -> str:
        return self.case.agent.get_username() if self.case.agent else ""

    @property
    def age(self) -> str:
        return since(self.case.opened_at)

    @property
    def unanswered_for(self) -> str:
        return since(self.unanswered_at) if self.unanswered_at else ""

    @property
    def waited(self) -> str:
        case = self.case
        end = case.claimed_at or case.closed_at
        if not end or case.opened_by == Case.OpenedBy.STAFF:
            return ""
        return span((end - case.opened_at).total_seconds() * 1000)


def load_rows(cases: QuerySet[Case]) -> list[Row]:
    """`cases` is cut to length first, so that the joins are made only for those that are shown."""
    ids = list(cases.values_list("pk", flat=True))
    spoken = Message.objects.filter(conversation=OuterRef("conversation"))
    # What the assistant says meanwhile is no answer to somebody who wants a person.
    last = spoken.exclude(role=Message.Role.ASSISTANT).order_by("-pk")[:1]
    found = (
        Case.objects.select_related("conversation__customer", "agent")
        .annotate(last_role=Subquery(last.values("role")), last_at=Subquery(last.values("created_at")))
        .in_bulk(ids)
    )
    return [
        Row(case, case.last_at if case.last_role == Message.Role.CUSTOMER else None)
        for case in (found[pk] for pk in ids if pk in found)
    ]


def _group(name: str, title: str, cases: QuerySet[Case]) -> dict[str, Any]:
    rows, count = load_rows(cases.order_by("pk")[:MAX_IN_GROUP]), cases.count()
    return {"name": name, "title": title, "rows": rows, "count": count, "more": max(count - len(rows), 0)}


def render_inbox(agent: Any) -> dict[str, str]:
    """By the id of its element. The longest wait comes first."""
    claimed = Case.objects.open().exclude(agent=None)
    groups = [
        _group("waiting", "Waiting", Case.objects.waiting()),
        _group("yours", "Yours", claimed.filter(agent=agent)),
        _group("theirs", "With colleagues", claimed.exclude(agent=agent)),
    ]
    return {"open-cases": render_to_string("admin/inbox/groups.html", {"groups": groups})}
