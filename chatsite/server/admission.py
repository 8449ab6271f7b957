"""How large a request's body may be, and from whom."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from django.contrib import admin
from django.http import HttpRequest
from django.urls import Resolver404, resolve

from chat import sessions
from chat.admin.imports import may_import
from chat.orders import uploads
from chat.photos import limits as photos
from chat.refusals import Refusal

# From anybody, on any route.
MAX_BODY_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Allowance:
    size: int
    permits: Callable[[HttpRequest], bool] = lambda request: True

    def check_sender(self, session_key: str | None) -> None:
        request = HttpRequest()
        request.user = sessions.authenticate(session_key).customer
        if not self.permits(request):
            raise Refusal(403, "forbidden", "This account may not upload here.")


ORDINARY = Allowance(MAX_BODY_BYTES)
# The routes that take more from somebody who is signed in, by view name.
UPLOADS = {
    "chat:api-photos": Allowance(photos.MAX_UPLOAD_BYTES),
    "admin:chat_order_upload": Allowance(
        uploads.MAX_UPLOAD_BYTES + MAX_BODY_BYTES,  # the file and the rest of its form
        lambda request: admin.site.has_permission(request) and may_import(request),
    ),
}


def allowance_for(target: bytes) -> Allowance:
    try:
        return UPLOADS.get(resolve(unquote(target.partition(b"?")[0])).view_name, ORDINARY)
    except Resolver404:
        return ORDINARY
