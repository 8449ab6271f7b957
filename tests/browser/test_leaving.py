"""What a real browser does on reload, close, Back and a lost network, on both transports."""

import asyncio

import pytest
from playwright.async_api import expect

from chat.background import run_db
from chat.models import Turn
from chat.simulator import Gate, Reply, Text
from chat.turns import hub, presence
from tests.support.browsing import ask, log, until

OFFLINE = ["net::ERR", "WebSocket", "htmx:ws:error", "htmx:sse:error", "Failed to fetch"]


@pytest.fixture
def gate(claude, settings):
    settings.CHAT_GRACE_SECONDS = 600
    gate = Gate()
    claude.script(Reply(Text("So far ", gate, "and the rest.")))
    return gate


@pytest.fixture
async def page(visitors, dana, gate, transport, monkeypatch):
    """A page in mid-reply."""
    if transport == "stream":
        monkeypatch.setattr("chat.consumers.from_our_page", lambda request: False)
        visitors.expected += ["WebSocket", "htmx:ws:error"]
    page = await visitors.open(dana, "/static/chat/icon.svg")
    await page.goto("/")
    await ask(page)
    await expect(log(page)).to_contain_text("So far")
    # The browser hears of the new address a moment after the page sets it.
    await page.wait_for_url("**/c/*/")
    return page


def manners():
    return {departure.manner for pending in list(presence.countdowns.values()) for departure in list(pending)}


async def assert_runs_to_the_end(page, gate, claude):
    await asyncio.sleep(2 * presence.SETTLING_SECONDS)
    gate.open()
    await expect(page.locator("[data-state=complete] .text")).to_have_text("So far and the rest.")
    await expect(page.locator(".message")).to_have_count(2)
    assert [call.cut_off for call in claude.calls] == [False]


async def test_stop_closes_the_call(page, claude):
    await page.get_by_role("button", name="Stop").click()
    await until(lambda: claude.calls[0].cut_off)
    await expect(log(page)).to_contain_text("This reply was stopped.")
    await expect(page.get_by_role("button", name="Stop")).to_be_hidden()


async def test_a_reload_shows_the_text_from_its_start_and_goes_on(page, gate, claude):
    await page.reload()
    await expect(log(page)).to_contain_text("So far")
    await assert_runs_to_the_end(page, gate, claude)


async def test_closing_the_tab_closes_the_call(page, claude):
    await page.close(run_before_unload=True)
    await until(lambda: claude.calls[0].cut_off)


async def test_a_move_within_the_app_runs_to_the_end(page, gate, claude):
    await page.get_by_role("link", name="New chat").click()
    await expect(page.get_by_role("button", name="A-1042")).to_be_visible()
    await asyncio.sleep(2 * presence.SETTLING_SECONDS)
    await page.evaluate("history.back()")
    await assert_runs_to_the_end(page, gate, claude)


async def test_back_out_of_the_app_starts_the_grace_period_and_forward_returns(page, gate, claude):
    await page.evaluate("history.back()")
    await until(lambda: not hub.by_conversation and presence.Manner.VANISHED in manners())
    await asyncio.sleep(2 * presence.SETTLING_SECONDS)
    await page.evaluate("history.forward()")
    await until(lambda: hub.by_conversation)
    await assert_runs_to_the_end(page, gate, claude)


async def test_a_hidden_tab_says_so_and_keeps_following(page, gate, claude):
    await page.evaluate(
        """Object.defineProperty(document, "hidden", {value: true});
        document.dispatchEvent(new Event("visibilitychange"))"""
    )
    await until(lambda: Turn.objects.filter(tab_hidden=True).exists())
    await assert_runs_to_the_end(page, gate, claude)


async def test_a_dropped_connection_is_shown_and_resumes(page, gate, claude, server, visitors):
    visitors.expected += OFFLINE
    await page.context.set_offline(True)
    server.drop_connections()
    await expect(page.get_by_text("Connection lost")).to_be_visible()
    await page.context.set_offline(False)
    await expect(page.get_by_text("Connection lost")).to_be_hidden()
    await assert_runs_to_the_end(page, gate, claude)


async def test_a_message_written_offline_arrives_once(page, gate, claude, server, visitors):
    visitors.expected += OFFLINE
    claude.script(Reply("Got it."))
    await page.context.set_offline(True)
    server.drop_connections()
    await ask(page, "Written offline")
    await expect(log(page)).to_contain_text("Written offline")
    await page.context.set_offline(False)
    gate.open()
    await expect(log(page)).to_contain_text("Got it.")
    await expect(log(page).get_by_text("Written offline")).to_have_count(1)


async def test_a_signed_out_page_goes_to_the_sign_in(page, server, dana):
    from chat.turns import housekeeping

    dana.is_active = False
    await run_db(dana.save)
    await asyncio.to_thread(server.run, housekeeping.end_signed_out())
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
