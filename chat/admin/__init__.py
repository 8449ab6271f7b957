"""The staff side."""

from chat.admin import controls, conversations, dashboard, orders  # noqa: F401
