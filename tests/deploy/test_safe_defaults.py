import re
import subprocess
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from chat import mail
from chatsite import environment
from tests.support.ports import free_port
from tests.support.server import ProcessServer, manage, shared_database
from tests.support.waiting import PATIENCE, until

SECRET = "s3cretw0rd"


def run(*arguments, env):
    with manage(*arguments, env=env, stderr=subprocess.STDOUT) as process:
        output = process.communicate(timeout=3 * PATIENCE)[0]
    return process.returncode, output


def test_check_deploy_is_clean_with_an_https_public_url():
    env = {"CHAT_PUBLIC_URL": "https://support.shop.test"}
    status, output = run("check", "--deploy", "--fail-level", "WARNING", env=env)
    assert (status, output.strip()) == (0, "System check identified no issues (2 silenced).")


def test_serve_refuses_other_machines_without_a_public_url(db, monkeypatch):
    # Nothing really listens beyond loopback.
    class Everywhere:
        getsockname = staticmethod(lambda: ("0.0.0.0", 8000))
        close = staticmethod(lambda: None)

    monkeypatch.setattr("chatsite.management.serving.listen", lambda host, port: Everywhere)
    with pytest.raises(CommandError, match="CHAT_PUBLIC_URL is not set"):
        call_command("serve", host="0.0.0.0")


def test_an_unreachable_database_is_named_without_its_password():
    url = f"postgres://shop:{SECRET}@127.0.0.1:{free_port()}/shop"
    status, output = run("serve", "--port", "0", env={"DATABASE_URL": url})
    assert status == 1
    assert re.search(r"Connection refused.*Check DATABASE_URL", output, re.DOTALL)
    assert SECRET not in output and "Traceback" not in output


def test_an_unreachable_redis_is_logged_without_its_password(transactional_db, script_for, tmp_path):
    env = shared_database() | {"REDIS_URL": f"redis://:{SECRET}@127.0.0.1:{free_port()}"}
    with (log := tmp_path / "log").open("w") as errors:
        server = ProcessServer("serve", "--port", "0", env=env, stderr=errors)
    try:
        sign_in = script_for(None, server.url).http.post(
            "/accounts/login/", data={"login": "x", "password": SECRET}
        )
        assert sign_in.status_code == 503 and "unavailable right now" in sign_in.text
        until(lambda: "The line to other processes is down" in log.read_text())
    finally:
        server.kill()
    assert SECRET not in log.read_text()


@pytest.mark.parametrize(
    "url",
    [
        *(f"redis://shop:{SECRET}{sign}x@host:1/0" for sign in "/?#"),
        f"redis://shop:[{SECRET}]@host",
        f"redis://shop:{SECRET}",
        f"redis:/shop:{SECRET}@host",
        f"other://shop:{SECRET}@host",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(monkeypatch, url):
    monkeypatch.setenv("REDIS_URL", url)
    with pytest.raises(ImproperlyConfigured, match="REDIS_URL must look like") as refusal:
        environment.service_url("REDIS_URL", "redis")
    assert SECRET not in str(refusal.value) and not refusal.value.__context__


@pytest.mark.parametrize("url", ["postgres://a:b%2F@c@one:1,two:2/d?sslmode=require", "sqlite:////a@b/c"])
def test_an_unusual_url_is_taken(monkeypatch, url):
    monkeypatch.setenv("DATABASE_URL", url)
    assert environment.service_url("DATABASE_URL", "postgres", "sqlite") == url


def test_a_bad_site_setting_is_one_line():
    status, output = run("serve", env={"TRUSTED_PROXIES": "nginx"})
    assert (status, output.count("\n")) == (1, 1)
    assert output.startswith("TRUSTED_PROXIES")


def test_the_repository_holds_no_key():
    root = Path(__file__).parents[2]
    pattern = r"sk-ant-[A-Za-z0-9_-]{20}|BEGIN [A-Z ]*PRIVATE KEY|SECRET_KEY *= *[\"'][^\"']{20}"
    if not (root / ".git").exists():
        pytest.skip("needs a git checkout")
    found = subprocess.run(["git", "grep", "-lE", pattern], cwd=root, capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")


@pytest.mark.parametrize("password", [SECRET, f"{SECRET}é"])
def test_a_mail_password_that_fails_stays_out_of_the_log(db, mailbox, settings, caplog, password):
    mailbox.offer_sign_in()
    settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "shop", password
    mail.queue(["sam@example.com"], "Subject", "Body")
    assert mailbox.to("sam@example.com") == []
    assert "was not sent" in caplog.text and SECRET not in caplog.text


def test_a_garbled_api_key_stays_out_of_the_log(api, monkeypatch, caplog, quick_retries):
    monkeypatch.setenv("ANTHROPIC_API_KEY", f"{SECRET}\nmore")
    assert api.ask()["error"]
    assert "Model call" in caplog.text and SECRET not in caplog.text
