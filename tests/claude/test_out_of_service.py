"""The key is dead or capped: what customers read, staff hear and the check advises."""

import pytest
from django.core.management import CommandError, call_command

from chat.models import Alert
from chat.simulator import ErrorEvent, HttpError, RawBody, Reply
from tests.support.waiting import until

NO_WORKSPACE = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
TROUBLES = {
    "dead key": (HttpError(401), "ANTHROPIC_API_KEY"),
    "forbidden": (HttpError(403), "ANTHROPIC_API_KEY"),
    "billing": (HttpError(402), "credit"),
    "billing in a stream": (Reply(fault=ErrorEvent("billing_error")), "credit"),
    "low credit": (HttpError(400, message="Your credit balance is too low to access the API."), "credit"),
    "own cap": (HttpError(400, message="You have reached your specified API usage limits."), "spend limit"),
    "enforced cap": (HttpError(429, code="enforced_spend_limit_reached"), "spend limit"),
    "workspace": (HttpError(400, message=NO_WORKSPACE), "ANTHROPIC_CUSTOM_HEADERS"),
    "retired model": (HttpError(404, message="model: claude-sonnet-5-5"), "CHAT_MODEL"),
    "wrong address": (RawBody("<p>No such model page</p>", status=404), "ANTHROPIC_BASE_URL"),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_customers_are_sent_to_what_works_and_staff_get_the_cure(api, claude, trouble):
    answer, cure = TROUBLES[trouble]
    claude.always(answer)
    response = api.post("Hello", {"Accept": "application/json"})
    assert response.status_code == 503
    assert response.json()["error"] == {
        "code": "out_of_service",
        "message": "The assistant is out of service. You can still see your orders or talk to a person.",
        "retryable": False,
    }
    assert len(claude.calls) == 1
    assert cure in until(Alert.objects.first).body
    assert "Try again" not in api.http.get(f"/c/{api.id}/").text


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_check_names_the_cure(claude, trouble):
    answer, cure = TROUBLES[trouble]
    claude.script(answer)
    with pytest.raises(CommandError) as failure:
        call_command("check_claude")
    assert cure in str(failure.value).splitlines()[0]


def test_staff_hear_of_each_trouble_once_and_without_the_providers_words(api, claude):
    claude.script(HttpError(401, message="You sent: my secret"), HttpError(401), HttpError(402))
    for _ in range(3):
        api.ask("my secret")
    until(Alert.objects.filter(body__contains="credit").exists)
    assert Alert.objects.count() == 2
    assert not Alert.objects.filter(body__contains="my secret").exists()


def test_staff_hear_of_a_missing_key(api, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert api.ask()["error"]["code"] == "out_of_service"
    assert "ANTHROPIC_API_KEY" in until(Alert.objects.first).body


def test_the_advised_workspace_header_is_sent(api, claude, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "anthropic-workspace-id: wrkspc_1")
    api.ask()
    assert claude.calls[0].headers["anthropic-workspace-id"] == "wrkspc_1"
