"""What `demo`, `serve` and `simulate_claude` do, and refuse to do, as real processes."""

import re
import socket
import subprocess

import anthropic
import pytest

from tests.support.clients import Script
from tests.support.server import manage
from tests.support.waiting import PATIENCE


@pytest.fixture
def env(tmp_path):
    return {"CHAT_DATA_DIR": str(tmp_path / "data")}


def refusal(*arguments, env):
    with manage(*arguments, env=env, stderr=subprocess.STDOUT) as process:
        try:
            output = process.communicate(timeout=3 * PATIENCE)[0]
        finally:
            process.kill()
    assert process.returncode == 1
    assert "Traceback" not in output
    return output


def logins(demo):
    return dict(re.findall(r"^  (\w+) +(\S+)", demo.read_until("Replies "), flags=re.MULTILINE))


def sign_in(demo, username, password):
    script = Script(demo.url)
    script.http.timeout = 3 * PATIENCE
    response = script.http.post("/accounts/login/", data={"login": username, "password": password})
    assert response.status_code == 302
    script.http.headers["X-CSRFToken"] = response.cookies["csrftoken"]
    script.http.cookies = {name: response.cookies[name] for name in ("csrftoken", "sessionid")}
    return script


def test_the_demo_answers_without_a_key_and_keeps_to_its_own_data_across_a_restart(start, env, tmp_path):
    real_database = tmp_path / "real.sqlite3"
    env |= {
        "ANTHROPIC_API_KEY": None,
        "DATABASE_URL": f"sqlite:///{real_database}",
        "CHAT_PUBLIC_URL": "https://support.shop.test",
        # Neither could be used, so the demo would fail if it read them.
        "REDIS_URL": "not a url",
        "EMAIL_URL": "not a url",
    }
    demo = start("demo", env=env)
    passwords = logins(demo)
    assert list(passwords) == ["dana", "omar", "admin"]
    assert "replies are simulated" in Script(demo.url).http.get("/accounts/login/").text
    dana = sign_in(demo, "dana", passwords["dana"])
    assert re.search(r"Simulated reply.*A-1042.*shipped", dana.ask("Where is A-1042?")["answer"], re.DOTALL)
    assert "replies are simulated" in dana.http.get(f"/c/{dana.id}/").text
    before = dana.bubbles()
    data = [tmp_path / "data", *(tmp_path / "data").rglob("*")]
    assert {"orderline.sqlite3", "logins.json", "secret-key"} <= {path.name for path in data}
    assert [path for path in data if path.stat().st_mode & 0o077] == []
    demo.kill()

    orders = tmp_path / "orders.csv"
    orders.write_text("order_number,customer_email,status\nZ-9001,dana@example.com,delivered\n")
    demo = start("demo", "--import", str(orders), env=env)
    assert logins(demo) == passwords
    dana.http.base_url = demo.url
    assert dana.bubbles() == before
    assert "delivered" in dana.ask("Where is Z-9001?")["answer"]
    assert not real_database.exists()
    dana.close()


def test_a_port_in_use_is_named_with_the_cure(env):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        output = refusal("demo", "--port", str(port), env=env)
    assert f"127.0.0.1:{port}" in output
    assert "--port" in output


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"ANTHROPIC_API_KEY": None}, "ANTHROPIC_API_KEY is not set"),
        ({}, "orderline migrate"),
        ({"CHAT_MAX_TOOL_ROUNDS": "many"}, "CHAT_MAX_TOOL_ROUNDS: Input should be a valid integer"),
    ],
)
def test_serve_refuses_to_start_and_names_the_cure(env, settings, cure):
    assert cure in refusal("serve", "--port", "0", env=env | settings)


def test_simulate_claude_answers_the_official_sdk(start, env):
    simulator = start("simulate_claude", "--pace", "0", env=env)
    with anthropic.Anthropic(api_key="any", base_url=simulator.url) as client:
        message = client.messages.create(
            model="claude-sonnet-5-5", max_tokens=100, messages=[{"role": "user", "content": "Hello"}]
        )
    assert message.stop_reason == "end_turn"
    assert message.content[0].text
