"""The staff side."""

from chat.admin import conversations, orders  # noqa: F401
