"""What the model is told about an order. Unknown fields are left out, not sent as nulls."""

from datetime import datetime
from decimal import Decimal
from typing import Any

from django.utils import timezone

from chat.orders.source import OrderData

MAX_ITEMS = 100
MAX_LISTED_ITEMS = 10


def _known(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "")}


def _day(moment: datetime | None) -> str | None:
    return moment and timezone.localdate(moment, timezone.get_default_timezone()).isoformat()  # type: ignore[return-value]


def _amount(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:.3f}".removesuffix("0")


def timestamp(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    return moment.astimezone(timezone.get_default_timezone()).isoformat(timespec="minutes")


def in_full(order: OrderData) -> dict[str, Any]:
    items = order.items
    return _known(
        order_id=order.number,
        status=order.status or "unknown",
        placed_at=_day(order.placed_at),
        eta=order.eta and order.eta.isoformat(),
        currency=order.currency,
        total=_amount(order.total),
        refunded=_amount(order.refunded or None),
        items=[
            _known(
                name=item.name,
                quantity=item.quantity,
                unit_price=_amount(item.unit_price),
                fulfilment=item.fulfilment,
            )
            for item in items[:MAX_ITEMS]
        ],
        further_items=len(items[MAX_ITEMS:]) or None,
        shipments=[
            _known(carrier=one.carrier, tracking_number=one.tracking_number, shipped_at=_day(one.shipped_at))
            for one in order.shipments[:MAX_ITEMS]
        ],
        further_shipments=len(order.shipments[MAX_ITEMS:]) or None,
    )


def in_brief(order: OrderData) -> dict[str, Any]:
    names = [item.name for item in order.items]
    return _known(
        order_id=order.number,
        status=order.status or "unknown",
        placed_at=_day(order.placed_at),
        items=names[:MAX_LISTED_ITEMS],
        further_items=len(names[MAX_LISTED_ITEMS:]) or None,
        # The newest export may have left this order out.
        data_updated_at=timestamp(order.as_of),
    )
