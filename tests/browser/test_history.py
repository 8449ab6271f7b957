import asyncio

from playwright.async_api import expect

from chat.background import run_db
from chat.models import Conversation
from chat.simulator import Reply
from chat.turns import hub
from tests.browser.steps import PHONE, button, finished, open_stored
from tests.pages.stored import make_conversation
from tests.support.browsing import ask, log


def titles(page):
    return page.locator("#history li:not([hidden]) a span")


async def test_the_title_follows_the_stored_one(page, claude, server):
    async def announce():
        hub.announce_change(conversation.pk)

    claude.script(Reply("Yes."))
    await ask(page, "Late parcel")
    await finished(page)
    await expect(titles(page)).to_have_text(["Late parcel"])
    conversation = await run_db(Conversation.objects.get)
    await run_db(conversation.suggest_title, "Delivery delay")
    await asyncio.to_thread(server.run, announce())
    await expect(titles(page)).to_have_text(["Delivery delay"])
    await expect(page.get_by_role("heading", level=1)).to_have_text("Delivery delay")
    await expect(page).to_have_title("Delivery delay · Our shop")


async def test_search_rename_back_and_remove_on_a_phone(visitors, dana):
    visitors.expected += ["400"]
    await run_db(make_conversation, dana, "Где Палатка?", title="Tent")
    page = await open_stored(visitors, dana, "My boots?", title="Boots", options=PHONE)
    await button(page, "Conversations").click()
    await page.get_by_role("searchbox").fill("палатка")
    await expect(titles(page)).to_have_text(["Tent"])
    await page.get_by_role("link", name="Tent").click()
    await expect(log(page)).to_contain_text("Где Палатка?")
    await page.go_back()
    await expect(log(page)).to_contain_text("My boots?")

    await button(page, "Conversations").click()
    await button(page, "Rename or remove").first.click()
    await page.get_by_label("Title").fill(" ")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("A title needs")
    await page.get_by_label("Title").fill("Winter boots")
    await page.keyboard.press("Enter")
    await expect(page.locator("h1")).to_have_text("Winter boots")

    await button(page, "Rename or remove").first.click()
    await expect(page.get_by_role("dialog")).to_contain_text("The shop keeps a copy")
    await button(page, "Remove from my list").click()
    await expect(page.locator("#welcome")).to_be_visible()
    await expect(titles(page)).to_have_text(["Tent"])
    assert await run_db(Conversation.objects.count) == 2


async def test_earlier_messages_and_conversations_come_on_demand(visitors, dana):
    for number in range(30):
        await run_db(make_conversation, dana, title=f"Old {number}")
    texts = [f"Line {number}" for number in range(90)]
    page = await open_stored(visitors, dana, *texts)
    await expect(page.get_by_text("Line 89")).to_be_in_viewport()
    await expect(page.locator(".message")).to_have_count(40)
    for oldest, shown in [("Line 50", 80), ("Line 10", 90)]:
        await button(page, "Show earlier messages").click()
        await expect(page.locator(".message")).to_have_count(shown)
        await expect(page.get_by_text(oldest)).to_be_in_viewport()
    assert await page.locator(".message p").all_inner_texts() == texts
    await expect(button(page, "Show earlier messages")).to_be_hidden()
    await expect(page.locator("#announcer")).to_be_empty()

    await button(page, "Show more").click()
    await expect(titles(page)).to_have_count(31)
    await expect(page.get_by_role("link", name="Old 0")).to_be_focused()
