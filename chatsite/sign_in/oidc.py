"""Sign-in through the shop's OpenID Connect provider."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account.utils import get_next_redirect_url, perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.openid_connect import views
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from requests import RequestException

from chatsite.sign_in.addresses import customer_with

logger = logging.getLogger(__name__)

PROVIDER_ID = "shop"


def provider_name() -> str:
    return settings.OIDC["name"] if settings.OIDC["url"] else ""


def _refusal(
    request: HttpRequest, next_url: str | None, status: int, unmatched: bool = False
) -> HttpResponse:
    context = {"provider": provider_name(), "next": next_url, "unmatched": unmatched}
    return render(request, "socialaccount/refused.html", context, status=status)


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
            settings={"server_url": oidc["url"].rstrip("/"), "oauth_pkce_enabled": True},
        )
        return [app] if oidc["url"] else []

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Always ends allauth's flow, so that it never creates or links an account."""
        claims, next_url = sociallogin.account.extra_data, sociallogin.get_redirect_url(request)
        # The address comes from the userinfo, which counts only if it is about the person in the ID token.
        same_person = claims.get("id_token", {}).get("sub") == claims["userinfo"]["sub"]
        verified = [address.email for address in sociallogin.email_addresses if address.verified]
        if same_person and verified and (customer := customer_with(verified[0])):
            raise ImmediateHttpResponse(perform_login(request, customer, redirect_url=next_url))
        raise ImmediateHttpResponse(_refusal(request, next_url, 403, unmatched=True))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any, exception: Any, extra_context: Any
    ) -> None:
        if exception:
            _log(exception)
        raise ImmediateHttpResponse(_refusal(request, extra_context.get("state", {}).get("next"), 401))


def _log(error: Exception) -> None:
    logger.error("OpenID Connect failed. Check the OIDC_ settings. %r", error)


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
            _log(error)
            return _refusal(request, get_next_redirect_url(request), 502)

    return guarded


@_calls_provider
def start(request: HttpRequest) -> Any:
    """Reached by a link. A form would need form-action to list every host that the provider redirects to."""
    provider = get_adapter().get_provider(request, PROVIDER_ID)
    return provider.redirect(request, "login", next_url=get_next_redirect_url(request))


callback = _calls_provider(views.callback)
