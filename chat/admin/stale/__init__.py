"""Keeps an admin page that was opened earlier from undoing what has changed since."""

from chat.admin.stale.saving import RefusesStaleSaves

__all__ = ["RefusesStaleSaves"]
