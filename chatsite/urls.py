from allauth.account import views as account
from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

# The admin's own form would be a way round allauth's throttling.
admin.site.login = secure_admin_login(admin.site.login)  # type: ignore[method-assign]
admin.site.site_header = admin.site.site_title = "Orderline"

urlpatterns = [
    path("", include("chat.urls")),
    path("favicon.ico", RedirectView.as_view(url="/static/chat/icon.svg")),
    path("admin/", admin.site.urls),
    # Only these of allauth's pages: whoever could change their own address could claim another's orders.
    path("accounts/login/", account.login, name="account_login"),
    path("accounts/logout/", account.logout, name="account_logout"),
    path("accounts/inactive/", account.account_inactive, name="account_inactive"),
    path("accounts/password/change/", account.password_change, name="account_change_password"),
    path("accounts/password/set/", account.password_set, name="account_set_password"),
]
