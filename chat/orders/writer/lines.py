"""Pairs the items and shipments of a statement with the stored ones, so that each keeps its id."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection
from typing import Any, Generic, TypeVar

from chat.orders.writer.statement import ITEM_FIELDS, PARCEL_FIELDS, Item, Parcel, Source, is_blank

Line = TypeVar("Line", Item, Parcel)


def _every(line: Any) -> bool:
    return True


class _Pairs(Generic[Line]):
    """Each call of `by` pairs some of the lines that are left, so the closest kind of match goes first."""

    def __init__(self, stored: list[Line], new: list[Line]) -> None:
        self._stored: list[Line] = stored
        self._left: dict[int, Line] = dict(enumerate(new))
        self._partners: dict[int, Line] = {}

    def by(
        self,
        key: Callable[[Line], Any] = _every,
        old: Callable[[Line], Any] = _every,
        new: Callable[[Line], Any] = _every,
    ) -> None:
        """Pairs lines with the same `key`, among the stored and new ones that `old` and `new` admit."""
        if not self._left:
            return
        free: dict[Any, deque[int]] = defaultdict(deque)
        for at, line in enumerate(self._stored):
            if at not in self._partners and old(line):
                free[key(line)].append(at)
        for position, line in list(self._left.items()):
            if new(line) and (places := free[key(line)]):
                self._partners[places.popleft()] = self._left.pop(position)

    def unless_different(
        self,
        detail: Callable[[Line], str],
        key: Callable[[Line], Any] = _every,
        old: Callable[[Line], Any] = _every,
        new: Callable[[Line], Any] = _every,
    ) -> None:
        """Like `by`, for lines whose `detail` is the same, or else blank on one side."""
        self.by(lambda line: (key(line), detail(line)), old, new)
        self.by(key, lambda line: old(line) and not detail(line), new)
        self.by(key, old, lambda line: new(line) and not detail(line))

    def stored(self) -> list[tuple[Line, Line | None]]:
        return [(line, self._partners.get(at)) for at, line in enumerate(self._stored)]

    def added(self) -> list[Line]:
        return list(self._left.values())


def _laid_over(new: Line, old: Line, names: tuple[str, ...], covers: Collection[str]) -> Line:
    said: dict[str, Any] = {
        name: value for name, value in zip(names, new, strict=False) if name in covers or not is_blank(value)
    }
    return old._replace(**said)


def _values(item: Item) -> tuple[Any, ...]:
    return item[: len(ITEM_FIELDS)]


def merge_items(stored: list[Item], new: list[Item], covers: Collection[str]) -> list[Item]:
    """A whole list drops the items that it leaves out, except those that only staff know of."""
    if not stored or not new:
        return new or stored
    if list(map(_values, stored)) == list(map(_values, new)) and not any(i.added_by_staff for i in stored):
        return stored
    pairs = _Pairs(stored, new)
    pairs.by(_values)
    # Variants of one product share a name.
    pairs.unless_different(lambda item: item.sku, key=lambda item: item.name.casefold())
    pairs.by(lambda item: item.sku, new=lambda item: item.sku)
    whole, merged = "items" in covers, []
    for old, item in pairs.stored():
        if item:
            laid = _laid_over(item, old, ITEM_FIELDS, covers if whole else ())
            merged.append(laid._replace(added_by_staff=False) if whole else laid)
        elif old.added_by_staff or not whole:
            merged.append(old)
    return merged + pairs.added()


def _carrier(parcel: Parcel) -> str:
    return parcel.carrier.lower()


def _key(parcel: Parcel) -> str:
    return parcel.key


def _untracked(parcel: Parcel) -> bool:
    return not parcel.key


def _sources(parcel: Parcel, *, add: str = "", remove: str = "") -> str:
    return " ".join(sorted({*parcel.sources.split(), add} - {remove, ""}))


def merge_parcels(
    stored: list[Parcel], new: list[Parcel], covers: Collection[str], source: Source
) -> list[Parcel]:
    """A shipment stays for as long as one of the sources that gave it still does."""
    me = source.name
    if not stored:
        return [parcel._replace(sources=me) for parcel in new]
    replaces_all = source.replace_shipments and any(map(_key, new))

    def would_list(old: Parcel) -> bool:
        """Whether leaving it out means anything."""
        if source.carriers and old.carrier and _carrier(old) not in source.carriers:
            return False
        return ("tracking_number" if old.key else "carrier" if old.carrier else "shipped_at") in covers

    def is_mine(old: Parcel) -> bool:
        return old.sources == me and would_list(old)

    pairs = _Pairs(stored, new)
    pairs.by(_key, new=_key)
    # A shipment that was waiting for its number; a corrected number; more about a shipment, with no number.
    pairs.unless_different(_carrier, old=_untracked)
    pairs.unless_different(_carrier, old=lambda old: not old.sources and would_list(old), new=_key)
    pairs.unless_different(_carrier, old=is_mine)
    pairs.unless_different(_carrier, new=_untracked)
    # The carrier has changed too.
    pairs.by(old=is_mine)
    if len(stored) == len(new) == 1 and "tracking_number" not in covers:
        pairs.by(new=_untracked)

    merged = []
    for old, parcel in pairs.stored():
        if parcel is None:
            if not (replaces_all or is_mine(old)):
                merged.append(old._replace(sources=_sources(old, remove=me)) if would_list(old) else old)
            continue
        laid = _laid_over(parcel, old, PARCEL_FIELDS, covers if is_mine(old) else ())
        if laid.key != old.key:
            sources = me
        elif parcel.key == old.key:
            sources = _sources(old, add=me)
        else:  # It knows of the shipment, but others gave the number.
            sources = _sources(old, remove=me) if would_list(old) else old.sources
        merged.append(laid._replace(sources=sources))
    return merged + [parcel._replace(sources=me) for parcel in pairs.added()]


def fold_untracked(parcels: list[Parcel]) -> list[Parcel]:
    """A carrier that is named once with a tracking number and once without has one shipment."""
    pairs = _Pairs(list(filter(_key, parcels)), list(filter(_untracked, parcels)))
    pairs.unless_different(_carrier)
    tracked = [_laid_over(more, one, PARCEL_FIELDS, ()) if more else one for one, more in pairs.stored()]
    return tracked + pairs.added()


def edit_items(stored: list[Item], new: list[Item]) -> list[Item]:
    """The list as a person left it, with the ids of the lines that they kept."""
    known = {item.id: item for item in stored}
    return [
        item._replace(added_by_staff=item.id not in known or known[item.id].added_by_staff) for item in new
    ]


def edit_parcels(stored: list[Parcel], new: list[Parcel], source: Source) -> list[Parcel]:
    known = {(parcel.id, parcel.key): parcel.sources for parcel in stored}
    return [parcel._replace(sources=known.get((parcel.id, parcel.key), source.name)) for parcel in new]
