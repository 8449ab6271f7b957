"""Keeps an admin page that was opened earlier from undoing what has changed since."""

from chat.admin.stale.saving import RefusesStaleSaves, gone

__all__ = ["RefusesStaleSaves", "gone"]
