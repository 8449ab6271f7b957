"""Lays one statement over one stored order."""

from datetime import datetime
from typing import Any

from chat.orders.writer import lines
from chat.orders.writer.provenance import Provenance
from chat.orders.writer.statement import ORDER_FIELDS, SHOP, Source, Statement, is_blank

# A status and its wording come and go together.
_SINGLE_FIELDS = tuple(name for name in ORDER_FIELDS if name not in ("status", "source_status"))


class Merge:
    """`values` is the order as it will be. `outdated` says that something was not taken, for being older."""

    def __init__(self, source: Source, said: Statement, stored: dict[str, Any]) -> None:
        self._source, self._said, self._old = source, said, stored
        self.provenance = Provenance(self._old["stated_at"], self._old["other_sources"])
        self.values = dict(self._old)
        self.outdated = False
        earlier = self.provenance.times.get(source.name, said.at)
        self._is_late = self._predates(earlier)
        self._merge_status()
        self._merge_fields()
        self._merge_items()
        self._merge_parcels()
        self.provenance.times[source.name] = said.at if source.allow_rollback else max(said.at, earlier)

    def _predates(self, moment: datetime) -> bool:
        source = self._source
        return not (source.allow_rollback or source.by_hand) and self._said.at + source.lag < moment

    def _take(self, field: str, value: Any) -> bool:
        """Takes the value, unless its source or the one that gave the stored value has spoken since."""
        old, giver = self._old[field], self.provenance.giver(field)
        # That the shop says nothing of a field is no statement about it.
        contested = giver != SHOP or not (field == "parcels" or is_blank(old) or old == [])
        if self._is_late or (contested and self._predates(self.provenance.times[giver])):
            self.outdated |= _shown(value) != _shown(old)
            return False
        self.values[field] = value
        return True

    def _give(self, field: str, value: Any) -> bool:
        if taken := self._take(field, value):
            self.provenance.credit(field, self._source.name)
        return taken

    def _merge_status(self) -> None:
        said, old = self._said, self._old
        if not (said.has_status or (self._source.by_hand and "status" in said.covers)):
            return
        if self._source.is_blind_to(said, old["status"], old["source_status"]):
            return
        if self._give("status", said.status):
            self.values["source_status"] = said.source_status

    def _merge_fields(self) -> None:
        said, source = self._said, self._source
        for name in _SINGLE_FIELDS:
            value = getattr(said, name)
            if name == "email" and value == self._old[name].lower() != "" and not source.by_hand:
                value = self._old[name]
            if not is_blank(value) or (
                name in said.covers and (source.by_hand or self.provenance.giver(name) == source.name)
            ):
                self._give(name, value)

    def _merge_items(self) -> None:
        said, stored = self._said, self._old["items"]
        if self._source.by_hand:
            if "items" in said.covers:
                self._give("items", lines.edit_items(stored, said.items))
        elif said.items:
            merged = lines.merge_items(stored, said.items, said.covers)
            if self.provenance.giver("items") != self._source.name:
                # Its blanks may stand for details that the other source gave.
                kept = lines.merge_items(stored, said.items, said.covers & {"items"})
                if kept != merged:
                    self._take("items", kept)
                    return
            self._give("items", merged)

    def _merge_parcels(self) -> None:
        """Each shipment names its own sources, so the list as a whole is credited only to a person."""
        said, source, stored = self._said, self._source, self._old["parcels"]
        if not source.by_hand:
            self._take("parcels", lines.merge_parcels(stored, said.parcels, said.covers, source))
        elif "parcels" in said.covers:
            self._give("parcels", lines.edit_parcels(stored, said.parcels, source))

    def changed(self) -> list[str]:
        new, old = self.values, self._old
        return [
            name
            for name in (*ORDER_FIELDS, "items", "parcels")
            if new[name] != old[name] and _shown(new[name]) != _shown(old[name])
        ]


def _shown(value: Any) -> Any:
    """Without a line's last two fields, which say where it came from and which row holds it."""
    return [line[:-2] for line in value] if isinstance(value, list) else value
