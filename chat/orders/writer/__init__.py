"""The one writer of orders. Files, staff and the sample data state what they know, and it decides what holds.

- A statement has a source and a time. A newer one is believed, and an older one changes nothing.
- A source replaces what it said before, and leaves what only another source knows.
- Items and shipments keep their ids.

`write` does it all under the lock. A large batch is planned first, and holds the lock only to be applied.
"""

from django.db import transaction

from chat.orders.writer.apply import apply_plan, lock
from chat.orders.writer.plan import Plan, make_plan
from chat.orders.writer.statement import Source, Statement

__all__ = ["Plan", "Source", "Statement", "apply_plan", "lock", "make_plan", "write"]


@transaction.atomic
def write(source: Source, *statements: Statement) -> Plan:
    """Returns what was changed and what was skipped. Raises ImportRefused, with nothing written."""
    lock()
    plan = make_plan(source, list(statements))
    apply_plan(plan)
    return plan
