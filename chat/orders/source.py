"""What the chat needs from wherever a shop keeps its orders. Whatever is not known stays empty."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal, Protocol, runtime_checkable

from django.utils import timezone
from pydantic import AwareDatetime, ConfigDict, Field
from pydantic.dataclasses import dataclass

from chat.access import Customer
from chat.models import OrderStatus

__all__ = ["Customer", "ItemData", "OrderData", "OrderSource", "OrderStatus", "ShipmentData"]

# A validation error goes to the log, where a customer's data does not belong.
_CHECKED = ConfigDict(extra="forbid", hide_input_in_errors=True)


@dataclass(frozen=True, config=_CHECKED)
class ItemData:
    name: str
    sku: str = ""
    quantity: int | None = None
    unit_price: Decimal | None = None
    fulfilment: str = ""


@dataclass(frozen=True, config=_CHECKED)
class ShipmentData:
    carrier: str = ""
    tracking_number: str = ""
    shipped_at: AwareDatetime | None = None


@dataclass(frozen=True, config=_CHECKED)
class OrderData:
    number: Annotated[str, Field(max_length=64)]
    status: OrderStatus | Literal[""] = ""
    placed_at: AwareDatetime | None = None
    eta: date | None = None
    currency: str = ""
    total: Decimal | None = None
    refunded: Decimal | None = None
    items: Sequence[ItemData] = ()
    shipments: Sequence[ShipmentData] = ()
    # When all this was last known to be true. For live data, that is now.
    as_of: AwareDatetime = Field(default_factory=lambda: timezone.now())
    # These two appear only in the customer's download of their data.
    email: str = ""
    source_status: str = ""

    @property
    def status_label(self) -> str:
        return str(self.status.label) if self.status else ""


@runtime_checkable
class OrderSource(Protocol):
    """Subclass it and name the class in CHAT_ORDER_SOURCE. One instance serves every thread."""

    @abstractmethod
    def numbers(self, customer: Customer) -> Iterable[str]:
        """The numbers of all the customer's orders, newest first."""

    @abstractmethod
    def orders(self, customer: Customer, numbers: Sequence[str]) -> Iterable[OrderData]:
        """Those of these orders that are the customer's. Any other number is left out without an error."""

    def as_of(self, customer: Customer) -> datetime | None:
        """When the list of orders was last brought up to date; None for never."""
        return timezone.now()

    def belongs_to_another(self, customer: Customer, typed: str) -> bool:
        """Tells the staff's log "not yours" from "not found". Neither customer nor model learns it."""
        return False
