"""All that the shop writes for the chat."""

from chat.orders.source import ItemData, OrderData, OrderSource, OrderStatus
from chat.tools import Arguments, Tool, ToolResult
from tests.embed.shop.models import Purchase


class Purchases(OrderSource):
    def numbers(self, customer):
        return Purchase.objects.filter(buyer=customer).order_by("-pk").values_list("reference", flat=True)

    def orders(self, customer, numbers):
        for purchase in Purchase.objects.filter(buyer=customer, reference__in=numbers):
            yield OrderData(
                number=purchase.reference,
                status=OrderStatus.SHIPPED if purchase.sent else OrderStatus.PROCESSING,
                placed_at=purchase.created,
                items=[ItemData(purchase.product)],
            )


store_credit = Tool(
    name="store_credit",
    description="The signed-in customer's store credit, in euros.",
    arguments=Arguments,
    run=lambda context, arguments: ToolResult({"credit": context.customer.credit}),
    label=lambda arguments: "Checking your credit",
)
