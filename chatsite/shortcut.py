"""Takes a streamed reply's request straight to its view."""

from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, resolve
from django.utils import translation
from django.utils.decorators import async_only_middleware

from chat.routing import may_stream
from chatsite.compression import Handler


@async_only_middleware
def straight_to_streams(get_response: Handler) -> Handler:
    """Those views check the session and the CSRF token themselves, and answer with no page.

    The middleware below would do nothing for them, in some twenty changes of thread.
    """

    async def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            match = resolve(request.path_info) if may_stream(request.path_info) else None
        except Resolver404:
            match = None
        if match is None or match.app_name != "chat":
            return await get_response(request)  # type: ignore[no-any-return]
        # Raises for a host that is not ours.
        request.get_host()
        translation.activate(translation.get_language_from_request(request))
        return await match.func(request, **match.kwargs)  # type: ignore[no-any-return]

    return middleware
