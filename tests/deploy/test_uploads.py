"""With no proxy: past the ordinary limit, a body is read only from somebody who may upload."""

import socket

import pytest
from django.urls import reverse

from chatsite.server.admission import MAX_BODY_BYTES, UPLOADS
from tests.support.clients import session_cookie
from tests.support.staff import make_staff
from tests.support.waiting import PATIENCE

ORDERS = "admin:chat_order_upload"
PIECE = b"x" * (MAX_BODY_BYTES + 1)
UNFINISHED_BODIES = {
    "announced": b"Content-Length: 20000000\r\n\r\n",
    "chunked": b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(PIECE), PIECE),
}


def status(server, route, session, body="announced"):
    with socket.create_connection(("127.0.0.1", int(server.url.rsplit(":")[-1])), PATIENCE) as connection:
        head = f"POST {reverse(route)} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: {session}\r\n"
        connection.sendall(head.encode() + UNFINISHED_BODIES[body])
        return int(connection.recv(1000).split()[1])


@pytest.mark.parametrize("route", UPLOADS)
def test_a_stranger_is_refused_before_the_body_has_come(server, route):
    for session in ("", f"sessionid={'a' * 32}"):
        assert [status(server, route, session, body) for body in UNFINISHED_BODIES] == [401, 401]


def test_an_order_file_is_read_only_from_staff_who_may_import(server, dana):
    for user in (dana, make_staff("rita", "Reviewers")):
        assert status(server, ORDERS, f"sessionid={session_cookie(user)}") == 403


def test_a_permitted_body_is_read_to_its_end_and_the_connection_goes_on(api, script_for):
    manager = script_for(make_staff("olga", "Order managers"))
    assert manager.http.post(reverse(ORDERS), files={"other": PIECE * 2}).status_code == 200
    for content in (PIECE, iter([PIECE]), iter([PIECE] * 3)):
        assert api.http.post("/api/photos/", content=content).json()["error"]["code"] == "bad_request"
