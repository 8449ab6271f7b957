"""An installed `orderline`, run from an empty folder. `make check-wheel` names it in ORDERLINE."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from django.utils import translation

from tests.commands.test_starting import logins, sign_in
from tests.support.clients import Script
from tests.support.server import ProcessServer, manage
from tests.support.services import Redis
from tests.support.waiting import until

CHECKOUT = Path(__file__).parents[2]
OUR_STRING = "See your orders and ask us about them."


def installed(folder, **env):
    unset = dict.fromkeys(("CHAT_DATA_DIR", "DJANGO_SETTINGS_MODULE", "PYTHONPATH"))
    return {"program": [os.environ["ORDERLINE"]], "cwd": folder, "env": unset | env}


def output(*arguments, **options):
    with manage(*arguments, **options) as process:
        text = process.communicate()[0]
    assert process.returncode == 0
    return text


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    options = installed(tmp_path_factory.mktemp("demo"), ANTHROPIC_API_KEY=None)
    server = ProcessServer("demo", "--port", "0", **options)
    yield server
    server.kill()


def test_help_and_version_leave_the_folder_empty(tmp_path):
    assert re.fullmatch(r"Orderline \d\S+\n", output("--version", **installed(tmp_path)))
    commands = re.findall(r"^  (\w+)", output("--help", **installed(tmp_path)), re.MULTILINE)
    assert list(tmp_path.iterdir()) == []
    assert {"demo", "serve"} <= set(commands) <= set(output("help", **installed(tmp_path)).split())


def test_every_template_and_static_file_is_ours_and_not_the_one_that_it_overrides(tmp_path):
    template = "loader.get_template(name).origin.name"
    lookups = {"templates": template, "chatsite/templates": template, "static": "finders.find(name)"}
    program = "from django.template import loader; from django.contrib.staticfiles import finders\n"
    files = []
    for folder, lookup in lookups.items():
        files += (found := [path for path in (CHECKOUT / folder).rglob("*") if path.is_file()])
        names = [str(path.relative_to(CHECKOUT / folder)) for path in found]
        program += f"for name in {names}: print({lookup})\n"
    paths = output("shell", "-v", "0", "-c", program, **installed(tmp_path)).splitlines()
    for ours, path in zip(files, map(Path, paths), strict=True):
        assert not path.is_relative_to(CHECKOUT)
        assert path.read_bytes() == ours.read_bytes(), ours


def test_the_demo_answers_and_its_pages_have_their_files(demo):
    passwords = logins(demo)
    dana, admin = (sign_in(demo, name, passwords[name]) for name in ("dana", "admin"))
    assert "shipped" in dana.ask("Where is A-1042?")["answer"]
    for script, path in ((Script(demo.url), "/accounts/login/"), (dana, "/"), (admin, "/admin/")):
        page = script.http.get(path).text
        assert "replies are simulated" in page
        files = re.findall(r'"(/static/[^"#]+)', page)
        assert {script.http.get(file).status_code for file in files} == {200}


def test_the_sign_in_page_speaks_portuguese(demo):
    with translation.override("pt"):
        portuguese = translation.gettext(OUR_STRING)
    assert portuguese != OUR_STRING
    assert portuguese in Script(demo.url).http.get("/accounts/login/", headers={"Accept-Language": "pt"}).text


@pytest.mark.parametrize("workers", [1, 2])
def test_serve_runs_after_migrate_and_ends_on_sigterm(tmp_path, request, workers):
    options = installed(tmp_path)
    if workers > 1:
        redis = Redis().__enter__()
        request.addfinalizer(redis.__exit__)
        options["env"]["REDIS_URL"] = redis.url
    output("migrate", **options)
    server = ProcessServer(
        "serve", "--port", "0", "--workers", str(workers), stderr=subprocess.PIPE, **options
    )
    request.addfinalizer(server.kill)
    http = Script(server.url).http
    until(lambda: http.get("/healthz").status_code == 200)
    assert OUR_STRING in http.get("/accounts/login/").text
    assert http.get("/static/chat/chat.js").status_code == 200
    server.process.terminate()
    assert server.process.wait() == 0
    assert "ended with status" not in server.process.stderr.read()
