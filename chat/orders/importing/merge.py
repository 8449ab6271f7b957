"""Lays a file's items and shipments over the stored ones, so that a blank never erases a value."""

from collections import defaultdict, deque
from typing import Any, TypeVar

from chat.orders.importing.parsed import Item, Parcel

Line = TypeVar("Line", Item, Parcel)


def said(new: Any, stored: Any) -> Any:
    return stored if new is None or new == "" else new


def _overlay(new: Line, stored: Line) -> Line:
    return type(new)(*map(said, new, stored))


def merge_items(stored: list[Item], new: list[Item], *, complete: bool) -> list[Item]:
    """Items pair up by name and keep their stored order. A complete list drops those that it leaves out."""
    if not stored or not new or stored == new:
        return new or stored
    unpaired: dict[int, Item] = dict(enumerate(new))
    paired: dict[int, Item] = {}
    # Closest match first, since variants of one product share a name.
    for key in (
        lambda item: item,
        lambda item: (item.name.casefold(), item.sku),
        lambda item: item.name.casefold(),
    ):
        free: dict[Any, deque[int]] = defaultdict(deque)
        for at, item in enumerate(stored):
            if at not in paired:
                free[key(item)].append(at)
        for position, item in list(unpaired.items()):
            if places := free[key(item)]:
                at = places.popleft()
                paired[at] = _overlay(unpaired.pop(position), stored[at])
    kept = [paired.get(at, item) for at, item in enumerate(stored) if at in paired or not complete]
    return kept + list(unpaired.values())


def merge_parcels(stored: list[Parcel], new: list[Parcel], *, replace: bool) -> list[Parcel]:
    """A new tracking number is one more shipment, unless one was only waiting for its number."""
    tracked = {parcel.key for parcel in new if parcel.key}
    merged = [parcel for parcel in stored if not (replace and tracked) or parcel.key in tracked]
    places = {parcel.key: at for at, parcel in enumerate(merged)}
    untracked = [at for at, parcel in enumerate(merged) if not parcel.key]
    for parcel in sorted(new, key=lambda parcel: not parcel.key):
        if parcel.key in places and parcel.key:
            at: int | None = places[parcel.key]
        else:
            candidates = untracked if parcel.key else range(len(merged))
            at = next((at for at in candidates if _same_carrier(parcel, merged[at])), None)
            if at is None and len(new) == len(candidates) == 1:
                at = candidates[0]  # There is only one shipment that it can mean, so the carrier changed.
        if at is None:
            merged.append(parcel)
            continue
        merged[at] = _overlay(parcel, merged[at])
        if at in untracked:
            untracked.remove(at)
    return merged


def _same_carrier(one: Parcel, other: Parcel) -> bool:
    return not one.carrier or not other.carrier or one.carrier.casefold() == other.carrier.casefold()
