"""`chat.rows` must agree with the ORM that it stands in for."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from chat import rows
from chat.models import Conversation, LedgerDay, Message, ModelCall, Turn


def typed(instance):
    values = [getattr(instance, field.attname) for field in instance._meta.concrete_fields]
    return [(type(value), value) for value in values]


def test_rows_are_written_and_read_as_the_orm_would(dana):
    chat = Conversation.objects.create(customer=dana, title="'; --%s", flagged=True)
    turn = rows.insert(Turn(conversation=chat, origin="page", lease_until=timezone.now()))
    message = rows.insert(Message(conversation=chat, role="customer", content=[{"b": 1, "a": "é"}]))
    day = rows.insert(LedgerDay(day=timezone.now().date(), account="shop", spent=2**40))
    call = rows.insert(ModelCall(turn=turn, number=1, round=1, duration_ms=1, cost=Decimal("0.01190001")))
    for written in (chat, turn, message, day, call):
        model = type(written)
        [read] = rows.find(model, pk=written.pk, lock=True)
        assert typed(read) == typed(model.objects.get(pk=written.pk))
        assert [value for _, value in typed(read)] == [value for _, value in typed(written)]


@pytest.mark.parametrize(
    "conditions",
    [
        {"origin": "page"},
        {"origin__in": []},
        {"last_event__in": {0, 2}, "lease_until__isnull": False},
        {"lease_until__isnull": True},
        {"last_event__gt": 1},
        {"last_event__gte": 1, "stop_requested": False},
        {"lease_until__gt": timezone.now() + timedelta(hours=12)},
    ],
)
def test_conditions_match_what_they_match_in_the_orm(conditions, dana):
    for number, origin in enumerate(["page", "request", "page"]):
        lease = timezone.now() + timedelta(days=number - 1) if number else None
        chat = Conversation.objects.create(customer=dana)
        Turn.objects.create(conversation=chat, origin=origin, lease_until=lease, last_event=number)
    expected = list(Turn.objects.filter(**conditions).order_by("pk"))
    assert rows.find(Turn, **conditions) == expected
    assert rows.find(Turn, last=True, **conditions) == expected[-1:]
    assert rows.update(Turn, conditions, language="pt") == len(expected)
    assert list(Turn.objects.filter(language="pt").order_by("pk")) == expected
