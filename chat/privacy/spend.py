"""Books model calls whose conversation may be erased while they run: the cost, and no text."""

from collections.abc import Iterable
from decimal import Decimal

from django.db import transaction

from chat import accounting, rows
from chat.accounting import Bill
from chat.models import Conversation, ModelCall

# Stands for text that is gone, where a blank would say that there was none.
ERASED = "erased"


@transaction.atomic
def book_side_call(call: ModelCall, bill: Bill) -> None:
    # A tab that is still open can start a conversation anew under the same id.
    begun = rows.values(Conversation, "created_at", pk=call.conversation_id, lock=True)
    if call.conversation_id is None or any(moment <= call.started_at for (moment,) in begun):
        accounting.book([call], bill)
    else:
        book_erased([call], bill)


@transaction.atomic
def book_erased(calls: Iterable[ModelCall], bill: Bill) -> None:
    """A call that was saved in part has lost its turn, and is known by the microsecond of its start."""
    unbooked = Decimal(0)
    for call in calls:
        call.conversation = call.turn = None
        call.error = call.error and ERASED
        saved = ModelCall.objects.filter(
            started_at=call.started_at, number=call.number, purpose=call.purpose, turn=None, conversation=None
        )
        call.pk, booked = saved.values_list("pk", "cost").first() or (None, 0)
        call.save()
        unbooked += call.cost - booked
    accounting.spend(unbooked, bill)
