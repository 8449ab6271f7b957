import pytest
from pydantic import BaseModel, Field

from chat import limits, side_calls
from chat.accounting import Charge
from chat.background import run_db
from chat.claude.client import close_client
from chat.conf import conf
from chat.models import Controls, Conversation, ModelCall
from chat.simulator import Gate, HttpError, Reply
from tests.support.waiting import reached, until

CHARGE = Charge("summary")
LABEL = '{"title": "Late  parcel\\n", "topic": "delivery_problem"}'


class Verdict(BaseModel):
    stars: int = Field(ge=1, le=5)


@pytest.fixture(autouse=True)
def _default_side_model(settings):
    del settings.CHAT_SIDE_MODEL
    conf.cache_clear()
    yield
    conf.cache_clear()


@pytest.fixture
async def side(transactional_db, claude):
    yield claude
    await close_client()


async def test_plain_text_is_booked_and_carries_no_tools_or_options(side, settings):
    settings.CHAT_REQUEST_OPTIONS = {"stop_sequences": ["END"], "system": "Shop rules"}
    side.script_side(Reply("Hello there."))
    assert await side_calls.text(CHARGE, "Be kind.", "Hi") == "Hello there."
    body = side.side_calls[0].body
    assert set(body) == {"model", "max_tokens", "system", "output_config", "messages", "stream"}
    assert (body["model"], body["system"][0]["text"]) == ("claude-haiku-5-5", "Be kind.")
    assert (await run_db(ModelCall.objects.get)).cost == await run_db(limits.shop_spend) > 0


async def test_a_completion_is_given_whatever_its_stop_reason(side):
    side.script_side(Reply("Half", stop_reason="max_tokens"))
    completion = await side_calls.complete(CHARGE, "s", "p", max_tokens=5)
    assert (completion.text, completion.stop_reason) == ("Half", "max_tokens")
    assert (completion.usage, completion.request_id) == (
        side.side_calls[0].usage,
        side.side_calls[0].request_id,
    )


async def test_a_structured_reply_is_parsed_into_its_class(side):
    side.script_side(Reply('{"stars": 4}'))
    assert await side_calls.structured(CHARGE, "s", "p", Verdict) == Verdict(stars=4)
    assert "stars" in side.side_calls[0].body["output_config"]["format"]["schema"]["properties"]


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Reply('{"stars": 4', stop_reason="max_tokens"), side_calls.Truncated),
        (Reply("No.", stop_reason="refusal"), side_calls.Refused),
        (Reply('{"stars": 9}'), side_calls.Mismatch),
        (Reply("Four stars"), side_calls.Mismatch),
        (Reply('{"stars": 4}', stop_reason="schema_enforcement_failed"), side_calls.Mismatch),
        (HttpError(529), side_calls.Unavailable),
    ],
)
async def test_each_failure_is_its_own_error_and_is_booked(side, reply, error):
    side.script_side(reply)
    with pytest.raises(error):
        await side_calls.structured(CHARGE, "s", "p", Verdict)
    assert await run_db(ModelCall.objects.count) == 1


async def test_an_empty_answer_is_asked_for_once_more(side):
    side.script_side(Reply(), Reply("Hello there."))
    assert await side_calls.text(CHARGE, "s", "p") == "Hello there."
    assert await run_db(ModelCall.objects.count) == 2


async def test_a_second_empty_answer_is_an_error(side):
    side.script_side(Reply(), Reply(" "))
    with pytest.raises(side_calls.Unavailable):
        await side_calls.text(CHARGE, "s", "p")


async def test_the_off_switch_stops_side_calls_too(side):
    await run_db(Controls.objects.create, pk=1, assistant_on=False)
    with pytest.raises(side_calls.Unavailable):
        await side_calls.text(CHARGE, "s", "p")
    assert side.side_calls == []


def test_a_conversation_is_labelled_once_and_after_its_reply(api, claude):
    gate = Gate()
    claude.script_side(Reply(gate, LABEL))
    page = api.page()
    assert api.ask("My parcel is late")["state"] == "complete"
    reached(gate)
    assert api.ask()["state"] == "complete"
    gate.open()
    page.wait_for("Late parcel")
    assert Conversation.objects.values_list("title", "topic").get() == ("Late parcel", "delivery_problem")
    assert ModelCall.objects.get(purpose="title").conversation == Conversation.objects.get()
    assert len(claude.side_calls) == 1


def test_the_title_stays_the_first_words_when_the_call_fails(api, claude):
    claude.script_side(HttpError(500))
    api.ask("My parcel is late " + "very " * 30)
    until(lambda: ModelCall.objects.filter(purpose="title").exists())
    assert Conversation.objects.get().title == "My parcel is late very very very very very very very very…"


def test_a_title_that_the_customer_chose_stays(api, claude):
    gate = Gate()
    claude.script_side(Reply(gate, LABEL))
    api.ask()
    Conversation.objects.update(title="Mine", renamed=True)
    gate.open()
    until(lambda: Conversation.objects.get().topic == "delivery_problem")
    assert Conversation.objects.get().title == "Mine"
