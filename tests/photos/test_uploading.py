import random
import socket
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Permission

from chat.models import Photo
from chat.photos import limits, uploading
from chat.photos.converting import convert
from tests.photos.pictures import SVG, from_a_phone, opened, plain, png_claiming, upload, upload_ids
from tests.support.cast import make_user
from tests.support.waiting import PATIENCE, until


def test_a_phone_photo_of_many_megabytes_is_taken_and_served_small(api):
    response = upload(api, from_a_phone(size=(4032, 3024)) + random.Random(1).randbytes(6_000_000))
    assert response.status_code == 201
    photo = response.json()
    served = api.http.get(photo["url"])
    assert (served.headers["Content-Type"], served.headers["Cache-Control"]) == ("image/jpeg", "no-store")
    assert opened(served.content).size == (photo["width"], photo["height"]) == (928, 1238)


@pytest.mark.parametrize(
    ("data", "status", "code"),
    [
        (b"", 415, "not_a_photo"),
        (SVG, 415, "not_a_photo"),
        (from_a_phone()[:-500], 400, "photo_damaged"),
        (png_claiming(40_000, 40_000), 413, "photo_too_large"),
    ],
    ids=["empty", "svg", "cut", "bomb"],
)
def test_an_unusable_file_is_refused_and_not_stored(api, data, status, code):
    response = upload(api, data)
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert not Photo.objects.exists()


def test_a_file_over_the_limit_is_refused(api, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(plain()) - 1)
    assert upload(api).json()["error"]["code"] == "photo_too_large"


def test_a_body_that_is_no_form_is_told_what_to_send(api):
    response = api.http.post("/api/photos/", content=plain(), headers={"Content-Type": "image/jpeg"})
    assert response.status_code == 400
    assert "multipart" in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "length"),
    [
        ("/api/photos/", limits.MAX_UPLOAD_BYTES + 1),
        ("/api/conversations/?/api/photos/", 2**20 + 1),
        ("/api/photos/more/", 2**20 + 1),
    ],
)
def test_only_the_upload_route_takes_a_larger_body_and_only_up_to_its_own_limit(api, path, length):
    with socket.create_connection(("127.0.0.1", int(api.url.rsplit(":")[-1])), PATIENCE) as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        assert connection.recv(1000).startswith(b"HTTP/1.1 413")


def test_uploading_needs_a_sign_in_and_the_csrf_token(api, script_for):
    assert upload(script_for(None)).status_code == 401
    del api.http.headers["X-CSRFToken"]
    assert upload(api).status_code == 403


def test_a_photo_is_served_to_its_owner_and_once_sent_to_permitted_staff(api, script_for, omar):
    agent, former_agent = make_user("agent", is_staff=True), make_user("former")
    Permission.objects.get(codename="view_conversation").user_set.add(agent, former_agent)
    photo = upload(api).json()
    assert script_for(agent).http.get(photo["url"]).status_code == 404
    api.ask("Look", photo_ids=[photo["id"]])
    assert script_for(agent).http.get(photo["url"]).content == api.http.get(photo["url"]).content
    assert script_for(None).http.get(photo["url"]).status_code == 401
    missing = api.http.get(f"/api/photos/{uuid.uuid4()}/")
    for user in (omar, former_agent, make_user("packer", is_staff=True)):
        response = script_for(user).http.get(photo["url"])
        assert (response.status_code, response.content) == (404, missing.content)


def test_only_the_owner_discards_a_photo_and_only_before_it_is_sent(api, script_for, sam):
    sent, unsent = upload(api).json(), upload(api).json()
    api.ask("Look", photo_ids=[sent["id"]])
    assert script_for(sam).http.delete(unsent["url"]).status_code == 404
    assert [api.http.delete(photo["url"]).status_code for photo in (sent, unsent)] == [404, 204]
    assert str(Photo.objects.get().pk) == sent["id"]


def test_a_customers_oldest_unsent_photos_make_room(api, script_for, omar, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNSENT", 2)
    others, sent = upload_ids(script_for(omar)), upload_ids(api)
    api.ask("Look", photo_ids=sent)
    newest = upload_ids(api, 4)[2:]
    assert {str(photo.pk) for photo in Photo.objects.all()} == {*others, *sent, *newest}


def test_slow_photos_hold_up_no_reply_and_only_so_many_wait(api, script_for, dana, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(uploading, "convert", lambda data: released.wait(PATIENCE) and convert(data))
    tabs = [script_for(dana) for _ in range(limits.MAX_PER_MESSAGE)]
    with ThreadPoolExecutor(len(tabs)) as threads:
        responses = threads.map(upload, tabs)
        until(lambda: uploading._waiting[dana.pk] == len(tabs))
        assert upload(api).json()["error"]["code"] == "too_many_uploads"
        assert api.ask()["state"] == "complete"
        released.set()
        assert {response.status_code for response in responses} == {201}
    assert upload(api).status_code == 201
