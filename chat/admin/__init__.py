"""The staff side."""

from chat.admin import controls, conversations, dashboard, inbox, orders  # noqa: F401
