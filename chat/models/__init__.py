from chat.models.calls import ModelCall, ToolCall
from chat.models.cases import Case, Note
from chat.models.conversations import Conversation, Message, Topic, Turn
from chat.models.feedback import Feedback
from chat.models.help import Article, ArticleUse, MissedSearch, Passage, TermCount
from chat.models.limits import Controls, LedgerDay
from chat.models.mail import Alert, Mail
from chat.models.orders import Order, OrderImport, OrderItem, OrderStatus, Shipment, order_key
from chat.models.photos import Photo
from chat.models.privacy import ErasureRequest, ProvenAddress, Scrub, Tombstone
from chat.models.review import OrderLookup, Reading, Reason, Review
from chat.models.roles import Role
from chat.models.stats import Dashboard, Rollup, RollupDay
from chat.models.uploads import OrderUpload, OrderUploadPart

__all__ = [
    "Alert",
    "Article",
    "ArticleUse",
    "Case",
    "Controls",
    "Conversation",
    "Dashboard",
    "ErasureRequest",
    "Feedback",
    "LedgerDay",
    "Mail",
    "Message",
    "MissedSearch",
    "ModelCall",
    "Note",
    "Order",
    "OrderImport",
    "OrderItem",
    "OrderLookup",
    "OrderStatus",
    "OrderUpload",
    "OrderUploadPart",
    "Passage",
    "Photo",
    "ProvenAddress",
    "Reading",
    "Reason",
    "Review",
    "Role",
    "Rollup",
    "RollupDay",
    "Scrub",
    "Shipment",
    "TermCount",
    "Tombstone",
    "ToolCall",
    "Topic",
    "Turn",
    "order_key",
]
