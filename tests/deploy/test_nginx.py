"""`serve` with an https public URL, behind a real nginx that buffers and compresses all it can."""

import re
import socket
import ssl
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx2
import pytest
from django.urls import reverse

from chat.simulator import Gate, HttpError, Reply, Text
from chatsite.server.admission import UPLOADS
from tests.deploy.nginx import Nginx
from tests.support.clients import SSE, Script, events_of, read_until, text_of
from tests.support.mailbox import Mailbox
from tests.support.server import ProcessServer, shared_database
from tests.support.waiting import PATIENCE, until

API_KEY = "sk-test-must-stay-out-of-the-log"
CODES_PER_MINUTE = 20


@pytest.fixture(scope="module")
def _site(django_db_setup, _simulator, tmp_path_factory):
    mail_settings, log = SimpleNamespace(), tmp_path_factory.mktemp("site") / "log"
    with Nginx() as nginx, log.open("w") as errors:
        mailbox = Mailbox(mail_settings)
        env = shared_database() | {
            "ANTHROPIC_API_KEY": API_KEY,
            "CHAT_PUBLIC_URL": nginx.url,
            "CHAT_SIDE_MODEL": "none",
            "EMAIL_URL": f"smtp://127.0.0.1:{mail_settings.EMAIL_PORT}",
            "LOG_LEVEL": "DEBUG",
        }
        server = ProcessServer("serve", "--port", str(nginx.upstream_port), env=env, stderr=errors)
        yield SimpleNamespace(nginx=nginx, direct_url=server.url, mailbox=mailbox, log=log)
        server.kill()
        mailbox.close()


@pytest.fixture
def site(_site, transactional_db, claude, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", _site.nginx.certificate)
    return _site


@pytest.fixture
def visit(site):
    made = []

    def make(user=None, url=site.nginx.url, source=None):
        made.append(script := Script(url, user))
        script.http.headers["Origin"] = site.nginx.url
        if source:
            script.http._transport = httpx2.HTTPTransport(local_address=source, verify=False)
        return script

    yield make
    for script in made:
        script.close()


@pytest.fixture
def gate(site, claude):
    gate = Gate()
    claude.script(Reply(Text("First ", gate, "and last.")))
    yield gate
    gate.open()


@pytest.mark.parametrize("proxy", ["url", "bare_url"])
def test_the_apis_first_word_arrives_before_the_model_has_finished(site, visit, dana, gate, proxy):
    api = visit(dana, getattr(site.nginx, proxy))
    with api.http.stream("POST", api.path("messages/"), json={"text": "Hello"}, headers=SSE) as response:
        assert response.headers["Content-Encoding"] == "gzip"
        events = events_of(response)
        first = read_until(events, "First")
        gate.open()
        assert text_of([*first, *events]) == "First and last."
    assert api.http.get(api.path()).headers["Content-Encoding"] == "gzip"


@pytest.mark.parametrize(
    ("proxy", "transport"), [("url", "socket"), ("url", "stream"), ("bare_url", "stream")]
)
def test_the_pages_first_word_arrives_before_the_model_has_finished(
    site, visit, dana, gate, proxy, transport
):
    api = visit(dana, getattr(site.nginx, proxy))
    page = api.page(transport)
    page.send("Hello")
    page.wait_for("First")
    gate.open()
    page.wait_for("last.")
    until(lambda: api.bubbles()[-1][2] == "complete")


def test_a_customer_signs_in_over_tls_and_the_log_holds_no_secret(site, visit, dana, claude):
    api = visit()
    api.http.cookies.clear()
    page = api.http.get("/", follow_redirects=True)
    assert (page.status_code, str(page.url)) == (200, f"{site.nginx.url}/accounts/login/?next=/")
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    api.http.headers["X-CSRFToken"] = api.http.cookies["csrftoken"]
    api.http.post("/accounts/login/code/", data={"email": dana.email})
    code = re.search(r"\w{4}-\w{4}", until(lambda: site.mailbox.received)[-1].get_content())[0]
    assert api.http.post("/accounts/login/code/confirm/", data={"code": code}).status_code == 302
    assert {cookie.name for cookie in api.http.cookies.jar if cookie.secure} >= {"sessionid", "csrftoken"}

    api.http.headers["X-CSRFToken"] = api.http.cookies["csrftoken"]
    claude.script(HttpError(401))
    assert api.ask()["error"]
    assert api.http.post("/api/conversations/", headers={"Origin": "https://other.test"}).status_code == 403
    log = site.log.read_text()
    assert api.id in log
    secrets = [API_KEY, shared_database()["SECRET_KEY"], code, *api.http.cookies.values()]
    assert [secret for secret in secrets if secret in log] == []


def test_only_a_visitor_who_came_by_plain_http_is_redirected(site, visit):
    http, path = visit(url=site.direct_url).http, "/accounts/login/"
    assert http.get(path).status_code == 200
    assert http.get(path, headers={"X-Forwarded-Proto": "http"}).headers["Location"] == site.nginx.url + path


def test_a_load_balancer_reaches_healthz_by_address_and_nothing_else(site, visit):
    http, headers = visit(url=site.direct_url).http, {"Host": "192.0.2.7:8000", "X-Forwarded-Proto": "http"}
    assert http.get("/healthz", headers=headers).json() == {"status": "ok"}
    assert http.get("/accounts/login/", headers={"Host": headers["Host"]}).status_code == 400


def ask_for_code(script, number):
    headers = {"X-Forwarded-For": f"198.51.100.{number}"}
    data = {"email": f"{number}.{script.csrf}@example.com"}
    return script.http.post("/accounts/login/code/", data=data, headers=headers).status_code


def test_sign_in_is_throttled_by_the_real_address_whatever_the_client_claims(visit):
    statuses = [ask_for_code(visit(source="127.0.0.2"), number) for number in range(CODES_PER_MINUTE + 1)]
    assert statuses == [302] * CODES_PER_MINUTE + [429]
    assert ask_for_code(visit(source="127.0.0.3"), 0) == 302


def status_of_announced(site, path, length):
    """The answer to a body of which little is ever sent."""
    plain = socket.create_connection(("127.0.0.1", urlsplit(site.nginx.url).port), PATIENCE)
    with ssl.create_default_context().wrap_socket(plain, server_hostname="localhost") as connection:
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\nx".encode()
        )
        return int(connection.recv(1000).split()[1])


@pytest.mark.parametrize("route", UPLOADS)
def test_nginx_leaves_the_largest_upload_to_us_without_storing_it(site, route):
    assert status_of_announced(site, reverse(route), UPLOADS[route].size) == 401
    assert status_of_announced(site, reverse(route), UPLOADS[route].size + 1) == 413
