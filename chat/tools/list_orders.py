from datetime import date

from django.utils.translation import gettext as _
from pydantic import Field

from chat.models import OrderStatus
from chat.orders import describe, lookup
from chat.tools import Arguments, Tool, ToolContext, ToolResult

PAGE_SIZE = 10


class ListOrders(Arguments):
    product: str | None = Field(
        None,
        max_length=200,
        description="A word or two from the product's name, in the shop's language. All must be in one item.",
    )
    status: OrderStatus | None = None
    placed_after: date | None = Field(None, description="Placed on or after this day.")
    placed_before: date | None = Field(None, description="Placed on or before this day.")
    offset: int = Field(0, ge=0, le=100_000, description="How many matches to skip, to see further ones.")


def run(context: ToolContext, arguments: ListOrders) -> ToolResult:
    orders = lookup.search(context.customer, limit=PAGE_SIZE + 1, **arguments.model_dump(exclude_none=True))
    return ToolResult(
        {
            "orders": [describe.in_brief(order) for order in orders[:PAGE_SIZE]],
            "more": len(orders) > PAGE_SIZE,
            "data_updated_at": describe.timestamp(lookup.data_updated_at(context.customer)),
        }
    )


tool = Tool(
    name="list_orders",
    description=(
        f"List the signed-in customer's orders, newest first, {PAGE_SIZE} at a time; `more` says that "
        "there are further matches. Every filter is optional. An order without `placed_at` has no known "
        "date, and date filters keep it. If a product finds nothing, try other words or no filter. Use "
        "get_order for details."
    ),
    arguments=ListOrders,
    run=run,
    label=lambda arguments: _("Looking through your orders"),
)
