from chat.models.calls import ModelCall, ToolCall
from chat.models.conversations import Conversation, Message, Turn
from chat.models.feedback import Feedback
from chat.models.orders import Order, OrderImport, OrderItem, OrderStatus, Shipment, order_key
from chat.models.photos import Photo

__all__ = [
    "Conversation",
    "Feedback",
    "Message",
    "ModelCall",
    "Order",
    "OrderImport",
    "OrderItem",
    "OrderStatus",
    "Photo",
    "Shipment",
    "ToolCall",
    "Turn",
    "order_key",
]
