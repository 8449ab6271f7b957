"""The staff side."""

from chat.admin import controls, conversations, orders  # noqa: F401
