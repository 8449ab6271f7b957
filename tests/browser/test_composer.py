import pytest
from django.contrib.sessions.models import Session
from playwright.async_api import expect

from chat.background import run_db
from chat.simulator import Gate, Reply, Text
from tests.browser.steps import box, button, finished, sign_in
from tests.support.browsing import ask, log, until

SIGNED_OUT = ["401", "WebSocket", "htmx:ws:error"]


async def test_enter_sends_unless_it_breaks_a_line_or_confirms_a_composition(page, claude):
    claude.script(Reply("Yes."))
    await page.keyboard.type("One")
    await page.keyboard.press("Shift+Enter")
    await page.keyboard.type("二")
    await box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await box(page).dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    await expect(box(page)).to_have_value("One\n二")
    await page.keyboard.press("Enter")
    await finished(page)
    assert await page.locator(".customer").all_inner_texts() == ["One\n二"]
    await expect(box(page)).to_have_value("")


async def test_a_draft_survives_a_reload_and_stays_with_its_conversation(page, claude):
    claude.script(Reply("Yes."))
    await box(page).fill("Unsent words")
    await page.reload()
    await expect(box(page)).to_have_value("Unsent words")
    await button(page, "Send").click()
    await finished(page)
    await box(page).fill("A follow-up")
    await page.get_by_role("link", name="New chat").click()
    await expect(box(page)).to_be_focused()
    await expect(box(page)).to_have_value("")
    await page.go_back()
    await expect(box(page)).to_have_value("A follow-up")


@pytest.fixture
async def expired(page, visitors):
    """The sign-in page, reached by a message sent after the session ended, with a draft behind it."""
    visitors.expected += SIGNED_OUT
    await run_db(Session.objects.all().delete)
    await page.evaluate(
        """() => {
        const box = document.querySelector("#composer textarea")
        box.value = "Sent too late"
        box.form.requestSubmit()
        box.value = "Still typing"
        box.dispatchEvent(new Event("input"))
    }"""
    )
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    return page


async def test_a_message_and_a_draft_outlast_the_session(expired, claude):
    claude.script(Reply("Got it."))
    await sign_in(expired, "dana")
    await finished(expired)
    await expect(expired.locator(".customer")).to_have_text(["Sent too late"])
    await expect(box(expired)).to_have_value("Still typing")


async def test_the_next_customer_gets_neither(expired, omar, claude):
    await sign_in(expired, "omar")
    await expect(box(expired)).to_be_focused()
    assert await expired.evaluate("JSON.stringify(sessionStorage)") == "{}"
    assert claude.calls == []


async def test_the_next_customer_does_not_get_a_new_chats_draft(page, omar):
    await box(page).fill("Dana's words")
    # Off the page first: without its cookies, it would be refused its socket and reload by itself.
    await page.goto("/static/chat/icon.svg")
    await page.context.clear_cookies()
    await page.goto("/")
    await sign_in(page, "omar")
    await expect(box(page)).to_be_focused()
    await expect(box(page)).to_have_value("")


async def test_signing_out_forgets_the_draft(page):
    await box(page).fill("Private")
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert await page.evaluate("sessionStorage.length") == 0


async def test_a_message_whose_turn_was_dropped_can_be_tried_again(page, claude):
    claude.script(Reply(Text("So far ", Gate())), Reply("Second answer."))
    await ask(page, "First")
    await expect(log(page)).to_contain_text("So far")
    await ask(page, "Second")
    await expect(page.locator("#messages .customer")).to_have_count(2)
    await expect(button(page, "Try again")).to_be_hidden()
    await button(page, "Stop").click()
    await until(lambda: claude.calls[0].cut_off)
    await expect(log(page)).to_contain_text("no reply yet")
    await page.reload()
    await button(page, "Try again").click()
    await expect(log(page)).to_contain_text("Second answer.")
    await expect(button(page, "Try again")).to_be_hidden()
