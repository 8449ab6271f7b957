"""The staff side."""

from django.conf import settings

from chat.admin import (  # noqa: F401
    alerts,
    controls,
    conversations,
    dashboard,
    help,
    inbox,
    privacy,
    readings,
    reviews,
)

# Not through conf(), whose complaints must wait for the system checks.
if not getattr(settings, "CHAT_ORDER_SOURCE", ""):
    from chat.admin import orders  # noqa: F401
