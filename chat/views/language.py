from contextlib import suppress

from django.http import HttpRequest
from django.utils import translation


def page_language(request: HttpRequest) -> str:
    """The language in which the page was drawn. The browser's preference may have changed since."""
    with suppress(LookupError):
        return translation.get_supported_language_variant(request.GET.get("lang", ""))
    return translation.get_language_from_request(request)
