import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from html import unescape
from pathlib import Path

import httpx2
import pytest
from django.db import connection
from websockets.sync.client import connect

from tests.support.ports import free_port, is_listening
from tests.support.waiting import PATIENCE, until

SERVERS = {"uvicorn": ["--lifespan", "on", "--log-level", "warning"], "daphne": ["-v", "0"]}


@pytest.fixture(scope="session")
def installed_shop(tmp_path_factory, django_db_setup, django_db_blocker, _simulator):
    """How to run a process of the shop, once that is migrated and stocked."""
    env = {
        **os.environ,
        "DJANGO_SETTINGS_MODULE": "tests.embed.shop.settings",
        "SHOP_FOLDER": str(tmp_path_factory.mktemp("shop")),
    }
    if connection.vendor == "postgresql":
        with django_db_blocker.unblock(), connection._nodb_cursor() as cursor:
            cursor.execute("CREATE DATABASE shop")
        same = {name: connection.settings_dict[name] for name in ("ENGINE", "HOST", "PORT", "USER")}
        env["SHOP_DATABASE"] = json.dumps({**same, "NAME": "shop"})
    options = {"env": env, "cwd": Path(__file__).parents[2]}
    subprocess.run([sys.executable, "-m", "tests.embed.shop.install"], check=True, **options)
    return options


@contextmanager
def serving(server, options):
    port = free_port()
    command = [sys.executable, "-m", server, "--port", str(port), *SERVERS[server]]
    with subprocess.Popen([*command, "tests.embed.shop.asgi:application"], **options) as process:
        try:
            until(lambda: process.poll() is not None or is_listening(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def shop(installed_shop):
    with serving("uvicorn", installed_shop) as url:
        yield url


class Member:
    """Signs in at the shop's own form, and then does what the chat's page says."""

    def __init__(self, url, name, stack):
        self.url, self._stack = url, stack
        self.http = stack.enter_context(
            httpx2.Client(base_url=url, timeout=PATIENCE, trust_env=False, verify=False)
        )
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', self.http.get("/sign-in/").text)[1]
        form = {"username": f"{name}@example.com", "password": "secret", "csrfmiddlewaretoken": token}
        self.page = self.http.post("/sign-in/", data=form, follow_redirects=True)
        main = re.search(r'<main id="chat"[^>]*>', self.page.text)[0]
        self.data = {name: unescape(value) for name, value in re.findall(r'data-(\w+)="([^"]*)"', main)}
        self.id = self.data["url"].split("/")[-2]
        self.http.headers["X-CSRFToken"] = self.data["csrf"]

    def socket(self, path=None):
        address = self.url.replace("http", "ws") + (path or self.data["socket"])
        cookie = {"Cookie": f"shop={self.http.cookies['shop']}"}
        return self._stack.enter_context(
            connect(address, origin=self.url, additional_headers=cookie, proxy=None)
        )

    def ask(self, text):
        path = f"/support/api/conversations/{self.id}/messages/"
        return self.http.post(path, json={"text": text}, headers={"Accept": "application/json"})


@pytest.fixture
def member(shop):
    with ExitStack() as stack:
        yield lambda name, url=shop: Member(url, name, stack)
