import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from websockets.exceptions import ConnectionClosed

from chat.models import Message
from chat.simulator import Gate, Reply, Text
from chat.turns import housekeeping
from tests.support.clients import read_until


def change_password(api, user):
    user.set_password("another one")
    user.save()


def deactivate(api, user):
    user.is_active = False
    user.save()


ENDINGS = {
    "logout": lambda api, user: api.http.post("/accounts/logout/"),
    "password change": change_password,
    "deactivation": deactivate,
    "expiry": lambda api, user: Session.objects.filter(pk=api.cookies["sessionid"]).update(
        expire_date=timezone.now()
    ),
}


@pytest.fixture(params=ENDINGS)
def end_session(request, api, dana):
    return lambda: ENDINGS[request.param](api, dana)


def test_further_messages_stop_at_once(api, end_session):
    page = api.page()
    end_session()
    assert page.send("Hello")["error"]["code"] == "signed_out"
    assert api.post("Hello").status_code == 401
    assert not Message.objects.exists()


def test_open_sockets_and_streams_end_and_other_customers_stay(
    monkeypatch, api, claude, end_session, script_for, omar
):
    monkeypatch.setattr(housekeeping, "SIGN_IN_CHECK_SECONDS", 0.05)
    claude.script(Reply(Text("So far", Gate())))
    by_socket, by_stream, others = api.page(), api.page("stream"), script_for(omar).page()
    with api.stream() as events:
        read_until(events, "So far")
        end_session()
        assert list(events)[-1].data["code"] == "signed_out"
    with pytest.raises(ConnectionClosed) as closed:
        by_socket.wait_for("never")
    assert closed.value.rcvd.code == 4401
    assert list(by_stream.messages)[-1]["event"] == "signed-out"
    assert "error" not in others.send("Still here")
