"""A project changes its SECRET_KEY, and keeps the former one in SECRET_KEY_FALLBACKS."""

import asyncio
import secrets

import pytest
from django.test import Client

from chat import access, relay, sessions
from chat.admin import streams
from chat.refusals import Refusal
from tests.support.clients import session_cookie
from tests.support.waiting import PATIENCE


@pytest.fixture
def change_key(settings):
    def change():
        settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY]
        settings.SECRET_KEY = secrets.token_urlsafe(50)

    return change


def test_the_api_goes_on_answering(api, change_key):
    path = api.path()
    change_key()
    assert [api.http.get(path).status_code for _ in range(3)] == [200] * 3


def test_an_open_chat_stays_signed_in_when_another_tab_loads_a_page(api, transport, change_key):
    api.new_conversation()
    change_key()
    page = api.page(transport)
    assert "error" not in page.send("Hello")
    assert api.http.get("/").status_code == 200
    assert "error" not in page.send("Hello again")


def reads_the_user(get_response):
    def middleware(request):
        assert request.user.is_authenticated
        return get_response(request)

    return middleware


def test_a_projects_middleware_may_replace_the_session_first(transactional_db, dana, settings, change_key):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.reads_the_user"]
    client = Client()
    client.force_login(dana)
    change_key()
    assert [client.post("/api/conversations/").status_code for _ in range(2)] == [201, 201]


def test_the_periodic_check_keeps_the_session(dana, change_key):
    key = session_cookie(dana)
    change_key()
    assert sessions.ended([sessions.authenticate(key)]) == set()


def test_a_staff_stream_stays_open(sam, change_key):
    sign_in = sessions.authenticate(session_cookie(sam))
    change_key()
    assert [streams._still_admitted(sign_in, lambda user: user.is_staff) for _ in range(2)] == [True, True]


def test_only_a_session_that_was_used_outlasts_the_former_key(dana, settings, change_key):
    used, unused = session_cookie(dana), session_cookie(dana)
    change_key()
    sessions.authenticate(used)
    settings.SECRET_KEY_FALLBACKS = []
    assert sessions.authenticate(used).customer == dana
    with pytest.raises(Refusal):
        sessions.authenticate(unused)


def test_a_new_password_still_ends_the_session(dana, change_key):
    key = session_cookie(dana)
    change_key()
    dana.set_password("another one")
    dana.save()
    with pytest.raises(Refusal):
        sessions.authenticate(key)


def test_a_chat_that_was_opened_but_not_begun_is_still_its_owners_alone(dana, omar, change_key):
    opened = access.new_conversation_id(dana)
    change_key()
    with pytest.raises(Refusal):
        access.conversation(omar, opened, lock=True)
    assert access.conversation(dana, opened, lock=True).pk == opened


async def test_a_worker_with_the_new_key_hears_one_that_still_has_the_former(settings, change_key):
    settings.CHANNEL_LAYERS = {relay.LAYER: {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    former = relay.Relay()
    change_key()
    new, heard = relay.Relay(), asyncio.Queue()
    new._hear = lambda sender, topic, fields: heard.put_nowait(topic)
    # Both share this process, whose own batches are read only while a question is open.
    new._questions["open"] = None
    former.send("news", {})
    tasks = [asyncio.create_task(worker.run()) for worker in (new, former)]
    try:
        assert await asyncio.wait_for(heard.get(), PATIENCE) == "news"
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
