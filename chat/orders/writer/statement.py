"""What a source says about an order."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

# The shop system's own word, in whichever format or by whichever road it comes.
SHOP = "shop"
STAFF = "staff"

ORDER_FIELDS = ("email", "status", "source_status", "placed_at", "eta", "currency", "total", "refunded")
ITEM_FIELDS = ("name", "sku", "quantity", "unit_price", "fulfilment")
PARCEL_FIELDS = ("carrier", "tracking_number", "shipped_at")

# As a statement's customer: whoever has the order's email.
BY_EMAIL: Any = object()


def identity(number: str) -> str:
    """Equal for spellings of one order: `#a1` and `A1`, `1.071` and `1071`, but not `1-23` and `12-3`."""
    name = unicodedata.normalize("NFKC", number).lstrip("# ").rstrip().casefold()
    return name.replace(".", "") if "." in name and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", name) else name


def is_blank(value: Any) -> bool:
    return value is None or value == ""


class Item(NamedTuple):
    name: str
    sku: str = ""
    quantity: int | None = None
    unit_price: Decimal | None = None
    fulfilment: str = ""
    added_by_staff: bool = False
    id: int | None = None


class Parcel(NamedTuple):
    carrier: str = ""
    tracking_number: str = ""
    shipped_at: datetime | None = None
    sources: str = ""
    id: int | None = None

    @property
    def key(self) -> str:
        return self.tracking_number.replace(" ", "").upper()


@dataclass(slots=True)
class Statement:
    """A blank says nothing, unless `covers` names its field: then it takes back what the source had said."""

    number: str
    at: datetime  # when all this was true
    email: str = ""
    status: str = ""
    source_status: str = ""
    placed_at: datetime | None = None
    eta: date | None = None
    currency: str = ""
    total: Decimal | None = None
    refunded: Decimal | None = None
    items: list[Item] = field(default_factory=list)
    parcels: list[Parcel] = field(default_factory=list)
    # Fields of the order and of its lines. "items" means that the list is whole; by hand, so does "parcels".
    covers: frozenset[str] = frozenset()
    customer: Any = BY_EMAIL  # or a primary key, or None for nobody
    id: int | None = None  # of the stored order, if its number may change
    row: int | None = None  # for a refusal to point at

    @property
    def has_status(self) -> bool:
        return bool(self.status or self.source_status)


@dataclass(frozen=True)
class Source:
    name: str  # one word
    # A person looked at the order: their values hold whoever gave the stored ones, and no bar applies.
    by_hand: bool = False
    creates_orders: bool = True
    # How far its times may lag behind our clock.
    lag: timedelta = timedelta()
    # If there are any, it speaks only of these carriers' shipments. In lower case.
    carriers: frozenset[str] = frozenset()
    # Given a statement, the stored status and its wording: is that a status which this source cannot see?
    is_blind_to: Callable[[Statement, str, str], bool] = lambda statement, status, words: False
    # What the operator allows. See `SWITCHES`.
    reassign: bool = False
    skip_unknown: bool = False
    allow_rollback: bool = False
    replace_shipments: bool = False
