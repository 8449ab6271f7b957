from allauth.account import views as account
from allauth.account.decorators import secure_admin_login
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from chatsite.sign_in import codes, oidc, passwords
from chatsite.sign_in.page import SignInPage

# The admin's own form would be a way round allauth's throttling.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]
admin.site.site_header = admin.site.site_title = "Orderline"
# These stay empty: the provider is in the settings, and no link to it is stored.
admin.site.unregister([SocialAccount, SocialApp, SocialToken])

handler400 = "chatsite.outages.bad_request"
handler500 = "chatsite.outages.server_error"

urlpatterns = [
    path("", include("chat.urls")),
    path("favicon.ico", RedirectView.as_view(url="/static/chat/icon.svg")),
    path("admin/", admin.site.urls),
    # Only these of allauth's pages: whoever could change their own address could claim another's orders.
    path("accounts/login/", SignInPage.as_view(), name="account_login"),
    path("accounts/login/code/", codes.RequestCode.as_view(), name="account_request_login_code"),
    path("accounts/login/code/confirm/", codes.ConfirmCode.as_view(), name="account_confirm_login_code"),
    path("accounts/oidc/", oidc.start, name="oidc_start"),
    path(
        "accounts/oidc/callback/", oidc.callback, {"provider_id": oidc.PROVIDER_ID}, "openid_connect_callback"
    ),
    path("accounts/logout/", account.logout, name="account_logout"),
    path("accounts/inactive/", account.account_inactive, name="account_inactive"),
    path("accounts/password/change/", passwords.change, name="account_change_password"),
]
