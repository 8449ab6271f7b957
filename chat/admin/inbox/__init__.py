"""Where staff take conversations over: the list of cases, and a page for each."""

from chat.admin.inbox import pages  # noqa: F401
