"""What a file says about its orders, in any format. None and blank mean that it does not say."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

ORDER_FIELDS = ("email", "status", "source_status", "placed_at", "eta", "currency", "total", "refunded")


def identity(number: str) -> str:
    """Equal for spellings of one order: `#a1` and `A1`, `1.071` and `1071`, but not `1-23` and `12-3`."""
    name = unicodedata.normalize("NFKC", number).lstrip("# ").rstrip().casefold()
    return name.replace(".", "") if "." in name and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", name) else name


class Item(NamedTuple):
    name: str
    sku: str = ""
    quantity: int | None = None
    unit_price: Decimal | None = None
    fulfilment: str = ""


class Parcel(NamedTuple):
    carrier: str = ""
    tracking_number: str = ""
    shipped_at: datetime | None = None

    @property
    def key(self) -> str:
        return self.tracking_number.replace(" ", "").upper()


@dataclass(slots=True)
class ParsedOrder:
    number: str
    row: int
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
    lists_all_items: bool = True


@dataclass
class ParsedFile:
    orders: list[ParsedOrder]
    has_emails: bool
    ignored_columns: list[str]
    format: str
    newest_date: datetime | None  # the file was written no earlier than this
    knows_delivery: bool = True  # if not, its "shipped" does not contradict a stored "delivered"
