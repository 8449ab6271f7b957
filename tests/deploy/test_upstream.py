"""The way to Claude as it is in production: over TLS, and perhaps through a proxy."""

from urllib.parse import urlsplit

import pytest

from chat.simulator import Gate, Reply, Text
from tests.deploy.nginx import Nginx
from tests.support.clients import read_until
from tests.support.ports import free_port
from tests.support.waiting import until


@pytest.fixture
def over_tls(claude, monkeypatch):
    nginx = Nginx(urlsplit(claude.url).port, "proxy_buffering off;")
    with nginx:
        monkeypatch.setenv("SSL_CERT_FILE", nginx.certificate)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", nginx.bare_url)
        yield


def test_a_stop_ends_the_call_although_the_other_side_does_not_answer_our_goodbye(api, claude, over_tls):
    claude.script(Reply(Text("So far ", Gate())))
    with api.stream() as events:
        read_until(events, "So far ")
        api.stop()
    assert until(lambda: claude.calls[0].cut_off, 10)


def test_a_proxy_in_the_environment_is_used(api, claude, monkeypatch):
    claude.always(Reply("Yes."))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("http_proxy", claude.url)
    monkeypatch.setenv("no_proxy", "")
    assert api.ask()["answer"] == "Yes."


def test_no_proxy_is_heeded(api, claude, monkeypatch):
    claude.always(Reply("Yes."))
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert api.ask()["answer"] == "Yes."
