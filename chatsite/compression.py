"""Compresses scripts and styles. They are served from the packages, so no build step has done it."""

import gzip
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_vary_headers
from django.utils.decorators import async_only_middleware

Handler = Callable[[HttpRequest], Awaitable[Any]]

_compress = lru_cache(maxsize=128)(gzip.compress)


@async_only_middleware
def compress_static_text(get_response: Handler) -> Handler:
    """Not Django's GZipMiddleware, which would hold back the streamed replies too."""

    async def middleware(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        if request.path.startswith(settings.STATIC_URL) and request.path.endswith((".js", ".css", ".svg")):
            patch_vary_headers(response, ["Accept-Encoding"])
            whole_file = request.method == "GET" and response.status_code == 200
            if whole_file and "gzip" in request.headers.get("Accept-Encoding", ""):
                return await _compressed(response)
        return response  # type: ignore[no-any-return]

    return middleware


async def _compressed(response: Any) -> HttpResponse:
    body = _compress(b"".join([part async for part in response]))
    compressed = HttpResponse(body, headers=response.headers)
    compressed["Content-Encoding"], compressed["Content-Length"] = "gzip", len(body)
    # The date still validates it; the tag names the uncompressed bytes.
    del compressed["ETag"]
    return compressed
