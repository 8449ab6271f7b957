"""Books model calls whose conversation may be erased while they run: the cost, and no text."""

from collections.abc import Iterable

from django.db import transaction

from chat import accounting, limits, rows
from chat.models import Conversation, ModelCall

# Stands for text that is gone, where a blank would say that there was none.
ERASED = "erased"


@transaction.atomic
def book_side_call(customer_id: object, call: ModelCall) -> None:
    # A tab that is still open can start a conversation anew under the same id.
    begun = rows.values(Conversation, "created_at", pk=call.conversation_id, lock=True)
    if call.conversation_id is None or any(moment <= call.started_at for (moment,) in begun):
        accounting.book([(customer_id, call)])
    else:
        book_erased(customer_id, [call])


@transaction.atomic
def book_erased(customer_id: object, calls: Iterable[ModelCall]) -> None:
    """A call that was saved in part has lost its turn, and is known by the microsecond of its start."""
    for call in calls:
        call.conversation = call.turn = None
        call.error = call.error and ERASED
        saved = ModelCall.objects.filter(
            started_at=call.started_at, number=call.number, purpose=call.purpose, turn=None, conversation=None
        )
        call.pk, booked = saved.values_list("pk", "cost").first() or (None, 0)
        call.save()
        limits.add_spend([(customer_id, call.cost - booked)])
