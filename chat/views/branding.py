"""The shop's look. Served from here, because the page may load nothing inline or from another host."""

import mimetypes

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from chat.conf import conf
from chat.rendering.theme import stylesheet


@require_safe
@cache_control(public=True, max_age=86400)
def theme(request: HttpRequest) -> HttpResponse:
    """Pages put the colour in the address, so a new one shows at once."""
    return HttpResponse(stylesheet(conf().accent_color), content_type="text/css")


@require_safe
@cache_control(public=True, max_age=3600)
def logo(request: HttpRequest) -> HttpResponse:
    if not (path := conf().shop_logo):
        raise Http404
    return HttpResponse(path.read_bytes(), content_type=mimetypes.guess_type(path)[0])
