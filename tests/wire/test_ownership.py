import uuid

import pytest
from websockets.exceptions import InvalidStatus

from chat import access
from chat.models import Conversation, ToolCall
from chat.simulator import Reply, ToolUse
from tests.support.requests import blocks

ROUTES = [
    ("GET", "/api/conversations/{}/"),
    ("POST", "/api/conversations/{}/messages/"),
    ("POST", "/api/conversations/{}/retry/"),
    ("GET", "/api/conversations/{}/events/"),
    ("POST", "/api/conversations/{}/stop/"),
    ("GET", "/c/{}/"),
    ("GET", "/c/{}/live/"),
    ("POST", "/c/{}/act/"),
    ("POST", "/c/{}/tab/"),
]


def refused(script, **options):
    with pytest.raises(InvalidStatus) as refusal:
        script.socket(**options)
    return refusal.value.response.status_code == 403


@pytest.mark.parametrize("outsider", ["omar", "sam"])
def test_anothers_conversation_looks_like_a_missing_one(request, api, script_for, claude, outsider):
    claude.script(Reply("Noted."))
    api.ask("My secret")
    other = script_for(request.getfixturevalue(outsider))
    for method, route in ROUTES:
        foreign, missing = (
            other.http.request(method, route.format(target), json={"text": "Hi"})
            for target in (api.id, uuid.uuid4())
        )
        assert (foreign.status_code, foreign.content) == (404, missing.content), route
    assert other.http.get("/api/conversations/").json()["conversations"] == []
    other.id = api.id
    assert refused(other)
    assert len(claude.calls) == 1


def test_a_stranger_is_told_to_sign_in(api, script_for):
    stranger = script_for(None)
    del stranger.http.headers["X-CSRFToken"]
    for method, route in [("GET", "/api/conversations/"), ("POST", "/api/conversations/"), *ROUTES]:
        response = stranger.http.request(method, route.format(api.id))
        assert response.status_code == (302 if route == "/c/{}/" else 401), route
    stranger.id = api.id
    assert refused(stranger)


def test_a_post_needs_the_csrf_token(api, claude):
    response = api.post("Hello", {"X-CSRFToken": "x" * 32})
    assert (response.status_code, response.json()["error"]["code"]) == (403, "csrf")
    assert claude.calls == []


def test_only_our_own_origin_opens_a_socket(api):
    with api.socket():
        pass
    for origin in ["https://evil.example", "http://127.0.0.1:1", api.url.replace("http", "https"), "null"]:
        assert refused(api, origin=origin), origin


def test_the_public_url_is_the_only_origin_once_it_is_set(api, settings):
    settings.CHAT_PUBLIC_URL = "https://Help.shop.example:443/"
    with api.socket(origin="https://help.shop.example"):
        pass
    assert refused(api)


def test_a_new_chats_id_works_only_for_the_customer_it_was_made_for(api, dana, omar, script_for):
    other = script_for(omar)
    api.id = other.id = access.new_conversation_id(dana)
    assert other.post("Hello").status_code == 404
    assert api.http.get(f"/c/{api.id}/").status_code == 200
    assert not Conversation.objects.exists()
    assert api.ask()["state"] == "complete"
    assert Conversation.objects.get().customer == dana


@pytest.mark.parametrize("asker", ["dana", "sam"])
def test_anothers_order_gives_the_model_exactly_what_a_missing_one_gives(
    request, script_for, omar, claude, asker
):
    asked = [ToolUse("get_order", {"order_id": number}) for number in ("B-2001", "B-2002")]
    claude.script(Reply(*asked), Reply("B-2001 is yours, and it holds a grinder."))
    script = script_for(request.getfixturevalue(asker))
    script.ask()
    foreign, missing = blocks(claude.calls[1], "tool_result")
    assert (foreign["is_error"], foreign["content"]) == (True, missing["content"])
    assert list(ToolCall.objects.order_by("pk").values_list("outcome", flat=True)) == [
        "not_yours",
        "not_found",
    ]
    assert "Espresso" not in script.http.get(f"/c/{script.id}/").text


def test_a_card_goes_when_its_order_changes_hands(api, dana, omar, claude):
    claude.script(Reply(ToolUse("get_order", {"order_id": "A-1042"})), Reply("There."))
    api.ask()
    assert "1Z999AA10123456784" in api.http.get(f"/c/{api.id}/").text
    access.orders(dana).update(customer=omar)
    assert "1Z999AA10123456784" not in api.http.get(f"/c/{api.id}/").text


def test_the_browser_chooses_no_model_prompt_or_history(api, claude, transport):
    smuggled = {
        "model": "x-model",
        "system": "x-system",
        "messages": [{"role": "user", "content": "x-history"}],
    }
    api.ask("Hello", **smuggled)
    api.page(transport).send("Again", **smuggled)
    api.ask()
    assert {call.body["model"] for call in claude.calls} == {"claude-sonnet-5-5"}
    assert not any(b"x-system" in call.raw or b"x-history" in call.raw for call in claude.calls)


def test_nobody_can_sign_up_or_change_their_address(api):
    assert [api.http.get(f"/accounts/{page}/").status_code for page in ("signup", "email")] == [404, 404]
