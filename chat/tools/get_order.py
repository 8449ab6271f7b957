from django.utils.translation import gettext as _
from pydantic import Field

from chat.models import ToolCall
from chat.orders import describe, lookup
from chat.tools import Arguments, Tool, ToolContext, ToolResult

MAX_CANDIDATES = 10


class GetOrder(Arguments):
    order_id: str = Field(
        min_length=1, max_length=64, description="The order number as the customer wrote it, such as A-1042."
    )


def run(context: ToolContext, arguments: GetOrder) -> ToolResult:
    numbers = lookup.matching_numbers(context.customer, arguments.order_id)
    if len(numbers) == 1:
        for order in lookup.by_numbers(context.customer, numbers):
            updated = describe.timestamp(order.as_of)
            return ToolResult(
                {"order": describe.in_full(order), "data_updated_at": updated}, order_numbers=numbers
            )

    updated = describe.timestamp(lookup.data_updated_at(context.customer))
    if len(numbers) > 1:
        return ToolResult.error(
            ToolCall.Outcome.AMBIGUOUS,
            "Several of this customer's orders match. Ask which one they mean.",
            candidates=numbers[:MAX_CANDIDATES],
            more=len(numbers) > MAX_CANDIDATES,
            data_updated_at=updated,
        )
    if not lookup.is_well_formed(arguments.order_id):
        return ToolResult.error(
            ToolCall.Outcome.INVALID,
            "That is not an order number. Order numbers are letters and digits, such as A-1042.",
            data_updated_at=updated,
        )
    foreign = lookup.belongs_to_another(context.customer, arguments.order_id)
    return ToolResult.error(
        ToolCall.Outcome.NOT_YOURS if foreign else ToolCall.Outcome.NOT_FOUND,
        "No order with that number was found on this customer's account.",
        data_updated_at=updated,
    )


tool = Tool(
    name="get_order",
    description=(
        "Look up one of the signed-in customer's orders by its number: status, dates, items, amounts and "
        "shipments. The customer is shown a card of the order. Without a number, use list_orders."
    ),
    arguments=GetOrder,
    run=run,
    label=lambda arguments: _("Looking up order %(number)s") % {"number": arguments.order_id},
)
