import anthropic
import httpx2
import pytest

from chat.claude.errors import ClaudeError, from_error_event, from_sdk

BUSY = {"type": "overloaded_error", "message": "Overloaded"}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"type": "error", "error": BUSY, "request_id": "req_1"}, "overloaded_error: Overloaded"),
        ({"error": BUSY | {"details": {"code": 7}}}, "overloaded_error: Overloaded (details: code: 7)"),
        ({"detail": ["No route", None]}, 'detail: ["No route", null]'),
        ("<h1>Bad\0 gateway</h1>\r\nnginx", "<h1>Bad gateway</h1> nginx"),
        (None, "no body"),
    ],
)
def test_an_http_error_reads_as_one_line_of_words(body, words):
    response = httpx2.Response(529, request=httpx2.Request("POST", "http://127.0.0.1/"))
    assert str(from_sdk(anthropic.APIStatusError("", response=response, body=body))) == f"HTTP 529: {words}"


def test_an_error_event_reads_as_words():
    assert str(from_error_event(BUSY)) == "error event: overloaded_error: Overloaded"


@pytest.mark.parametrize(
    ("key", "cause", "logged"),
    [
        ("local", "Cannot connect to localhost or shop.local", "Cannot connect to localhost or shop.local"),
        ("local", "Authorization: Bearer local.", "Authorization: Bearer [key]."),
        ("sk-ant-0123456789", "?auth=Bearer%20sk-ant-0123456789x", "?auth=Bearer%20[key]x"),
    ],
)
def test_the_key_is_hidden_and_other_words_stay_whole(monkeypatch, key, cause, logged):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    assert str(ClaudeError("upstream", cause)) == logged
