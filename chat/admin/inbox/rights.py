"""A case shows what was said in its conversation, so its permissions count only together with that one."""

from typing import Any

from chat.admin.transcript.page import may_read


def may_view(user: Any) -> bool:
    return may_read(user) and bool(user.has_perm("chat.view_case"))


def may_handle(user: Any) -> bool:
    return may_view(user) and bool(user.has_perm("chat.handle_case"))
