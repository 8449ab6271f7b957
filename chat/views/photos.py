"""Uploading, showing and discarding photos, for the page and for scripts."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.urls import path

from chat.background import run_db
from chat.models import Photo
from chat.photos import store, uploading
from chat.refusals import bad_request
from chat.sessions import SignIn
from chat.views.guard import signed_in


def describe(photo: Photo) -> dict[str, Any]:
    return {"id": photo.pk, "url": photo.get_absolute_url(), "width": photo.width, "height": photo.height}


@signed_in("POST")
async def upload(request: HttpRequest, sign_in: SignIn) -> HttpResponseBase:
    # The CSRF check has parsed the form already, off the event loop.
    files = request.FILES.getlist("photo")
    if len(files) != 1:
        raise bad_request('Send one file as the field "photo" of a multipart form.')
    return JsonResponse(describe(await uploading.accept(sign_in.customer, files[0])), status=201)


@signed_in("GET", "DELETE")
async def photo(request: HttpRequest, sign_in: SignIn, photo_id: UUID) -> HttpResponseBase:
    if request.method == "DELETE":
        await run_db(store.discard, sign_in.customer, photo_id)
        return HttpResponse(status=204)
    return HttpResponse(await run_db(store.read, sign_in.customer, photo_id), content_type="image/jpeg")


urlpatterns = [
    path("api/photos/", upload, name="api-photos"),
    path("api/photos/<uuid:photo_id>/", photo, name="api-photo"),
]
