"""The staff side."""

from chat.admin import (  # noqa: F401
    controls,
    conversations,
    dashboard,
    help,
    inbox,
    orders,
    privacy,
    readings,
    reviews,
)
