"""Which source gave each field of an order, and when each source last spoke of it."""

import json
import sys
from datetime import datetime
from typing import Any

from chat.orders.writer.statement import SHOP


class Provenance:
    """Stored as `Order.stated_at`, the shop's time, and `Order.other_sources`, which holds no values.

    The latter reads `{"staff": {"at": "2026-03-14T09:30:00+00:00", "fields": ["eta"]}}`. A field that it does
    not list is the shop's.
    """

    def __init__(self, stated_at: datetime, other_sources: dict[str, Any]) -> None:
        self.times = {SHOP: stated_at}
        self._givers: dict[str, str] = {}
        for source, said in other_sources.items():
            self.times[source] = datetime.fromisoformat(said["at"])
            self._givers |= dict.fromkeys(said["fields"], source)

    def giver(self, field: str) -> str:
        return self._givers.get(field, SHOP)

    def given_at(self, field: str) -> datetime:
        return self.times[self.giver(field)]

    def credit(self, field: str, source: str) -> None:
        self._givers[field] = source

    def other_sources(self) -> str:
        """As JSON, in one copy for all the orders that have the same."""
        others = {
            source: {
                "at": at.isoformat(),
                "fields": sorted(f for f, by in self._givers.items() if by == source),
            }
            for source, at in self.times.items()
            if source != SHOP
        }
        return sys.intern(json.dumps(others)) if others else "{}"

    def vouched_at(self) -> datetime:
        """The order's age. A new tracking number or a corrected amount does not say that the status holds."""
        return max(self.times[SHOP], self.given_at("status"))
