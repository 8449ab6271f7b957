"""Sign-in through the shop's OpenID Connect provider."""

import logging
import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.contrib.auth.models import User
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from requests import RequestException

from chatsite.sign_in.addresses import customer_with

logger = logging.getLogger(__name__)

PROVIDER_ID = "shop"


def provider_name() -> str:
    return settings.OIDC["name"] if settings.OIDC["url"] else ""


class Unmatched(Exception):
    """The provider's answer opens no account. The text is for the log."""


def _refusal(request: HttpRequest, next_url: str | None, status: int, cause: str) -> HttpResponse:
    logger.warning("A sign-in by OpenID Connect was refused: %s.", cause)
    context = {"provider": provider_name(), "next": next_url, "unmatched": status == 403}
    return render(request, "socialaccount/refused.html", context, status=status)


def _is_proven(claims: dict[str, Any]) -> bool:
    # Microsoft Entra has its own claim. Some providers send these as text, "false" included.
    verdict = claims.get("email_verified", claims.get("xms_edov"))
    return bool(claims.get("email")) and str(verdict).lower() in ("true", "1")


def _customer(answers: dict[str, dict[str, Any]]) -> User:
    if "id_token" not in answers:
        raise Unmatched("the provider sent no ID token")
    # An address and its proof must come from the same answer.
    claims = answers.get("userinfo", answers["id_token"])
    if claims["sub"] != answers["id_token"].get("sub"):
        raise Unmatched("the userinfo is about somebody else than the ID token")
    if not any(answer.get("email") for answer in answers.values()):
        raise Unmatched("the provider gave no address. Allow the client the scope and the claim `email`")
    if not _is_proven(claims):
        raise Unmatched("neither email_verified nor xms_edov is true for the address")
    if not (customer := customer_with(claims["email"])):
        raise Unmatched("no single active customer has the address. Staff sign in by password")
    return customer


class _Exchange(OpenIDConnectOAuth2Adapter):
    def complete_login(self, request: HttpRequest, app: Any, token: Any, **kwargs: Any) -> Any:
        """Asks for the userinfo only if there is one, and the ID token is not enough."""
        login = super().complete_login(request, app, token, **kwargs)
        answers = login.account.extra_data
        is_enough = "userinfo" in answers or _is_proven(answers["id_token"])
        if not is_enough and self.openid_config.get("userinfo_endpoint"):
            answers["userinfo"] = self._fetch_user_info(token.token)
        return login


class ProviderAdapter(DefaultSocialAccountAdapter):
    def list_apps(self, request: HttpRequest, provider: Any = None, client_id: Any = None) -> list[Any]:
        """Only the provider in the settings, never one from allauth's table."""
        oidc = settings.OIDC
        app = SocialApp(
            provider="openid_connect",
            provider_id=PROVIDER_ID,
            name=oidc["name"],
            client_id=oidc["client_id"],
            secret=oidc["secret"],
            settings={
                "server_url": oidc["url"].rstrip("/"),
                "oauth_pkce_enabled": True,
                "scope": ["openid", "email"],
                "fetch_userinfo": False,
            },
        )
        return [app] if oidc["url"] else []

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Always ends allauth's flow, so that it never creates or links an account."""
        next_url = sociallogin.get_redirect_url(request)
        try:
            response = perform_login(
                request, _customer(sociallogin.account.extra_data), redirect_url=next_url
            )
        except Unmatched as cause:
            response = _refusal(request, next_url, 403, str(cause))
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any, exception: Any, extra_context: Any
    ) -> None:
        if exception:
            cause = _described(exception)
        elif "state" in extra_context:
            cause = f"the provider sent the customer back with {_error_code(request.GET.get('error', ''))}"
        else:
            cause = "it was begun in another browser or too long ago, or its answer was used before"
        raise ImmediateHttpResponse(_refusal(request, extra_context.get("state", {}).get("next"), 401, cause))


def _described(error: Exception) -> str:
    """Never the error's own text, which may quote the provider's answer with its tokens and addresses."""
    if isinstance(error, KeyError):
        cause = f"the provider left out {error}"
    elif isinstance(error, RequestException):
        outcome = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        cause = f"a request to the provider failed with {outcome}"
    elif "access token" in str(error):
        code = re.search(r'"error":\s*"(\w*)"', str(error))
        cause = f"the provider gave no access token, and {_error_code(code[1] if code else '')}"
    else:
        cause = f"the ID token is not valid ({type(error.__cause__ or error).__name__})"
    return f"{cause}. Check the OIDC_ settings"


def _error_code(text: str) -> str:
    return f"the error {text}" if re.fullmatch(r"[a-z_]{1,40}", text) else "no error code"


def _calls_provider(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if not provider_name():
            raise Http404
        try:
            return view(request, **kwargs)
        except (RequestException, KeyError) as error:
            # The provider is down, or left out an endpoint or a claim.
            return _refusal(request, get_next_redirect_url(request), 502, _described(error))

    return guarded


@_calls_provider
def start(request: HttpRequest) -> Any:
    """Reached by a link. A form would need form-action to list every host that the provider redirects to."""
    provider = get_adapter().get_provider(request, PROVIDER_ID)
    return provider.redirect(request, "login", next_url=get_next_redirect_url(request))


@_calls_provider
def callback(request: HttpRequest, provider_id: str) -> Any:
    return OAuth2CallbackView.adapter_view(_Exchange(request, provider_id))(request)
