"""Sign-in, CSRF and refusals for the async views that scripts call."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.csrf import CsrfViewMiddleware
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from chat import sessions, storage
from chat.background import run_reading
from chat.refusals import Refusal, unavailable
from chat.views.hosting import self_contained

View = Callable[..., Coroutine[Any, Any, HttpResponseBase]]


class _CsrfCheck(CsrfViewMiddleware):
    def _reject(self, request: HttpRequest, reason: str) -> HttpResponse:
        # A customer gets here too, by signing in again in another tab.
        advice = _("Please reload the page and try again.")
        raise Refusal(403, "csrf", f"{advice} (The CSRF check failed: {reason})")


def refusal_response(refusal: Refusal, **more: Any) -> JsonResponse:
    headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else {}
    return JsonResponse({"error": refusal.payload(), **more}, status=refusal.status, headers=headers)


def signed_in(*methods: str) -> Callable[[View], View]:
    """Pass the view its `SignIn`. The request's own thread opens no connection that a stream would hold."""

    def decorate(view: View) -> View:
        # Checked below instead, after sign-in: a stranger is told 401, not 403.
        @csrf_exempt
        @self_contained
        @wraps(view)
        async def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            # GZipMiddleware would compress each piece of a stream apart, which browsers cannot read.
            request.META.pop("HTTP_ACCEPT_ENCODING", None)
            response: HttpResponseBase
            try:
                sign_in = await run_reading(_check, request, methods)
                response = await view(request, sign_in, **kwargs)
            except Refusal as refusal:
                response = refusal_response(refusal)
                if refusal.status == 405:
                    response["Allow"] = ", ".join(methods)
            except Exception as error:
                if not storage.is_outage(error):
                    raise
                response = refusal_response(unavailable(error))
            response.setdefault("Cache-Control", "no-store")
            return response

        return guarded

    return decorate


def _check(request: HttpRequest, methods: tuple[str, ...]) -> sessions.SignIn:
    # After a change of SECRET_KEY, a project's middleware may have given the session a new id just now.
    cookie = request.COOKIES.get(settings.SESSION_COOKIE_NAME)
    sign_in = sessions.authenticate(request.session.session_key if hasattr(request, "session") else cookie)
    if request.method not in methods:
        raise Refusal(405, "method_not_allowed", f"Use {' or '.join(methods)}.")
    # Our scripts send this header, whatever the project calls its own.
    if token := request.headers.get("X-CSRFToken"):
        request.META.setdefault(settings.CSRF_HEADER_NAME, token)
    check = _CsrfCheck(lambda request: HttpResponse())
    check.process_view(request, check.get_response, (), {})  # type: ignore[arg-type]
    return sign_in
