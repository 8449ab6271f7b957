"""Connections that lose their packets without closing. The page's clock is wound on, to save the wait."""

import asyncio
import re
import time

import pytest
from playwright.async_api import expect

from chat import cases, handoff
from chat.background import run_db
from chat.conf import Conf
from chat.models import Case, Conversation, Message
from chat.simulator import Gate, Reply, Text
from chat.turns import hub
from tests.browser.network import Network
from tests.browser.steps import button, finished
from tests.pages.stored import address, make_conversation
from tests.support.browsing import ask, log, until
from tests.support.staff import transcript_path

# Less than the silence of a healthy line, so only a page that asks can tell by then.
AT_ONCE = 5
WAKINGS = {
    "visible": "document.dispatchEvent(new Event('visibilitychange'))",
    "pageshow": "dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))",
    "online": "dispatchEvent(new Event('online'))",
}


@pytest.fixture
async def network(server, visitors):
    async with Network(server.url) as network:
        visitors.url = network.url
        visitors.expected += ["net::ERR", "WebSocket", "htmx:ws:error", "htmx:sse:error", "Failed to fetch"]
        yield network


@pytest.fixture
def conversation(dana):
    return make_conversation(dana, "When?", "Monday.")


async def open_with_clock(visitors, user, path):
    """The page gets only the time that the test gives it."""
    page = await (await visitors.context(user)).new_page()
    await page.clock.pause_at(time.time() + 600)
    await page.goto(path)
    return page


@pytest.fixture
async def page(visitors, network, dana, conversation, transport, monkeypatch):
    if transport == "stream":
        monkeypatch.setattr("chat.consumers.from_our_page", lambda request: False)
    page = await open_with_clock(visitors, dana, address(conversation))
    await expect(page.locator("#chat")).to_have_attribute("data-line", "live")
    return page


async def pass_time(page, seconds):
    await page.clock.run_for(round(seconds * 1000))


async def pass_time_until(page, locator):
    """In steps, between which the real network gets its turn, and more of it on a busy machine."""
    for step in range(100):
        if await locator.is_visible():
            return
        await pass_time(page, 1)
        await asyncio.sleep(step / 100)
    pytest.fail(f"never saw {locator}")


def banner(page):
    return page.get_by_text("Connection lost")


def lines():
    return {watcher for watchers in list(hub.by_conversation.values()) for watcher in list(watchers)}


async def start_a_reply(page, claude):
    gate = Gate()
    claude.script(Reply(Text("So far ", gate, "and the rest.")))
    await ask(page)
    await expect(log(page)).to_contain_text("So far")
    return gate


async def test_silence_is_shown_within_30_s_and_the_page_catches_up(
    page, network, sam, conversation, settings
):
    # The dead connection must not count against the one that replaces it.
    settings.CHAT_MAX_CONNECTIONS = 1
    network.silence(new_ones_too=True)
    await run_db(step_in, sam, conversation)
    await pass_time(page, 25)
    assert await banner(page).is_visible()
    network.let_new_ones_through()
    await pass_time_until(page, log(page).get_by_text("Sam here."))
    await expect(banner(page)).to_be_hidden()


def step_in(agent, conversation):
    cases.request(conversation.customer, conversation.pk)
    handoff.reply(agent, conversation.pk, "Sam here.")


async def test_a_quiet_line_is_kept_for_as_long_as_it_beats(page, network, monkeypatch, claude):
    monkeypatch.setattr("chat.views.streams.KEEP_ALIVE_SECONDS", 0.02)
    monkeypatch.setattr("chat.views.streams.REPLY_BEAT_SECONDS", 0.02)
    claude.script(Reply("Yes."))
    await ask(page)
    await finished(page, 2)
    before = lines()
    for _ in range(5):
        beats = network.chunks_to_browser + 2
        await until(lambda beats=beats: network.chunks_to_browser > beats)
        await pass_time(page, 1)
    assert lines() == before


@pytest.mark.parametrize("transport", ["socket"])
async def test_each_kind_of_waking_replaces_the_line_at_once(page, network, sam, conversation):
    await run_db(step_in, sam, conversation)
    for name, event in WAKINGS.items():
        network.silence()
        await run_db(handoff.reply, sam, conversation.pk, name)
        await page.evaluate(event)
        await expect(log(page)).to_contain_text(name)
    network.silence()
    await run_db(handoff.reply, sam, conversation.pk, "Slept")
    await page.clock.fast_forward(10_000)
    await expect(log(page)).to_contain_text("Slept")


@pytest.mark.parametrize("transport", ["socket"])
async def test_waking_leaves_the_focus_in_the_banner(page, dana, conversation):
    await run_db(cases.request, dana, conversation.pk)
    await button(page, "Withdraw request").focus()
    await run_db(Conversation.objects.update, title="Told to nobody")
    await page.evaluate(WAKINGS["visible"])
    await expect(page).to_have_title(re.compile("Told to nobody"))
    assert await page.evaluate("document.activeElement.textContent") == "Withdraw request"


async def test_a_message_shows_the_loss_at_once_and_arrives_once(page, network, claude):
    claude.script(Reply("Got it."))
    network.silence(new_ones_too=True)
    await ask(page, "Into the void")
    await pass_time(page, AT_ONCE)
    assert await banner(page).is_visible()
    network.let_new_ones_through()
    await pass_time_until(page, log(page).get_by_text("Got it."))
    await expect(log(page).get_by_text("Into the void")).to_have_count(1)
    assert await run_db(Message.objects.filter(text="Into the void").count) == 1


async def test_stop_gets_through(page, network, claude):
    await start_a_reply(page, claude)
    network.silence()
    await button(page, "Stop").click()
    await pass_time_until(page, log(page).get_by_text("This reply was stopped."))
    await until(lambda: claude.calls[0].cut_off)


@pytest.mark.parametrize("transport", ["socket"])
async def test_another_button_says_that_it_did_not_work(page, network):
    network.silence()
    await button(page, "Talk to a person").click()
    await pass_time(page, AT_ONCE)
    await expect(page.locator("#refusal")).to_contain_text("That did not work")


async def test_in_mid_reply_silence_is_noticed_well_within_the_grace(page, network, claude, settings):
    settings.CHAT_GRACE_SECONDS = 600
    gate = await start_a_reply(page, claude)
    network.silence(new_ones_too=True)
    network.close_the_servers_side()
    await pass_time(page, int(Conf.model_fields["grace_seconds"].default) - 5)
    assert await banner(page).is_visible()
    network.let_new_ones_through()
    gate.open()
    await pass_time_until(page, log(page).get_by_text("So far and the rest."))


@pytest.mark.parametrize("transport", ["socket"])
async def test_the_browsers_idle_connections_are_dropped_with_the_line(page, network):
    """Each of them would swallow a later request."""
    network.silence()
    await pass_time(page, 25)
    await page.get_by_role("link", name="Your orders").click()
    await expect(page.get_by_role("heading", name="Your orders")).to_be_visible()


@pytest.mark.parametrize("transport", ["socket"])
async def test_a_photo_does_not_hold_the_message_up_for_ever(page, network):
    network.silence(new_ones_too=True)
    photo = {"name": "a.png", "mimeType": "image/png", "buffer": b"x"}
    async with page.expect_request(lambda request: request.method == "POST"):
        await page.locator("#photo-files").set_input_files(photo)
    await pass_time(page, 31)
    # The upload's last progress may have come while the clock was being wound.
    await pass_time_until(page, page.get_by_text("a.png: The photo could not be uploaded"))


@pytest.fixture
def case(conversation, dana):
    cases.request(dana, conversation.pk)
    return Case.objects.get()


async def open_as_staff(visitors, sam, path):
    page = await open_with_clock(visitors, sam, path)
    streams = 2 if "/case/" in path and "change" in path else 1
    await expect(page.locator("[data-line=live]")).to_have_count(streams)
    return page, streams


@pytest.mark.parametrize(
    ("path", "news"),
    [
        ("/admin/chat/case/", "Unanswered"),
        ("/admin/chat/case/{case}/change/", "Hello?"),
        ("{chat}", "Hello?"),
    ],
)
async def test_a_staff_page_shows_silence_and_catches_up(
    visitors, network, sam, case, api, settings, path, news
):
    await run_db(handoff.reply, sam, case.conversation_id, "Sam here.")
    path = path.format(case=case.pk, chat=transcript_path(case.conversation_id))
    page, settings.CHAT_MAX_CONNECTIONS = await open_as_staff(visitors, sam, path)
    network.silence(new_ones_too=True)
    api.id = case.conversation_id
    await asyncio.to_thread(api.post, "Hello?")
    await pass_time(page, 25)
    for line in await page.locator("[data-line]").all():
        assert await line.inner_text() == "Not live. Trying again…"
        await expect(line).to_be_in_viewport()
    network.let_new_ones_through()
    await pass_time_until(page, page.get_by_text(news).first)


async def test_waking_keeps_a_selection_in_a_message_that_came_live(visitors, sam, conversation):
    page = await visitors.open(sam, transcript_path(conversation.pk))
    await run_db(handoff.reply, sam, conversation.pk, "Sam here.")
    await log(page).get_by_text("Sam here.").select_text()
    await run_db(Message.objects.create, conversation=conversation, role="customer", text="Told to nobody")
    await page.evaluate(WAKINGS["visible"])
    await expect(log(page)).to_contain_text("Told to nobody")
    assert await page.evaluate("String(getSelection()).trim()") == "Sam here."


async def test_a_staff_reply_shows_the_loss_at_once_and_arrives_once(visitors, network, sam, case):
    page, _ = await open_as_staff(visitors, sam, f"/admin/chat/case/{case.pk}/change/")
    await page.get_by_label("Reply to the customer").fill("Into the void")
    network.silence()
    await button(page, "Send reply").click()
    # Up to the moment of noticing, and not on to the next connection.
    await pass_time(page, 3.5)
    assert await page.get_by_text("Not live").first.is_visible()
    await pass_time_until(page, log(page).get_by_text("Into the void"))
    await expect(page.get_by_label("Reply to the customer")).to_have_value("")
    assert await run_db(Message.objects.filter(text="Into the void").count) == 1
