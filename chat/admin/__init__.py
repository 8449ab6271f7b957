"""The staff side."""

from chat.admin import controls, conversations, dashboard, help, inbox, orders, readings, reviews  # noqa: F401
