from django.conf import settings
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.urls import include, path
from django.views.static import serve


def sync_only(get_response):
    """Middleware that cannot run async, as WhiteNoise's cannot."""
    return lambda request: get_response(request)


urlpatterns = [
    path("support/", include("chat.urls")),
    path("office/", admin.site.urls),
    path("sign-in/", LoginView.as_view(template_name="admin/login.html")),
    path("assets/<path:path>", login_not_required(serve), {"document_root": settings.STATIC_ROOT}),
]
