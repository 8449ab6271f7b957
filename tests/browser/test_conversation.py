from playwright.async_api import expect

from chat.simulator import CleanClose, Gate, Reply, Text, ToolUse
from tests.support.browsing import ask, log
from tests.support.cast import PASSWORD


async def test_a_customer_signs_in_and_gets_the_answer(visitors, dana, claude):
    lookup, words = Gate(), Gate()
    claude.script(
        Reply(ToolUse("get_order", {"order_id": "A-1042"})),
        Reply(lookup, Text("It is ", words, "**on its way**.")),
    )
    page = await visitors.open()
    await page.locator("[name=login]").fill("dana")
    await page.locator("[name=password]").fill(PASSWORD)
    await page.get_by_role("button", name="Sign in", exact=True).click()
    await expect(page.get_by_role("button", name="A-1042")).to_be_visible()

    await ask(page, "Where is my parcel?")
    await expect(log(page)).to_contain_text("Looking up order A-1042")
    await expect(log(page)).to_contain_text("1Z999AA10123456784")
    lookup.open()
    await expect(log(page)).to_contain_text("It is")
    await expect(log(page)).not_to_contain_text("Looking up")
    words.open()
    await expect(page.locator("[data-state=complete] strong")).to_have_text("on its way")

    live = await log(page).inner_text()
    await page.reload()
    assert await log(page).inner_text() == live


async def test_try_again_follows_a_failed_reply(page, claude):
    claude.script(Reply("Half", fault=CleanClose()), Reply("Whole."))
    await ask(page)
    await page.get_by_role("button", name="Try again").click()
    await expect(log(page)).to_contain_text("Whole.")
    await expect(log(page)).to_contain_text("Half")
    await expect(page.get_by_role("button", name="Try again")).to_be_hidden()


async def test_a_message_that_is_too_long_stays_in_the_box(page):
    await ask(page, "x" * 8001)
    await expect(page.get_by_role("alert")).to_contain_text("8,000 characters")
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("x" * 8001)


async def test_a_message_that_the_server_refuses_returns_to_the_box(page, settings):
    settings.CHAT_MAX_MESSAGE_LENGTH = 5
    await ask(page, "Too long now")
    await expect(page.get_by_role("alert")).to_contain_text("5 characters")
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("Too long now")
    await expect(log(page)).not_to_contain_text("Too long now")
