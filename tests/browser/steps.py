from playwright.async_api import expect

from chat.background import run_db
from tests.pages.stored import address, make_conversation
from tests.support.cast import PASSWORD

PHONE = {"viewport": {"width": 360, "height": 640}}


def box(page):
    return page.get_by_role("textbox", name="Message")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def sign_in(page, name):
    await page.locator("[name=login]").fill(name)
    await page.locator("[name=password]").fill(PASSWORD)
    async with page.expect_navigation():
        await button(page, "Sign in").click()


async def open_stored(visitors, customer, *texts, options=None, **fields):
    conversation = await run_db(make_conversation, customer, *texts, **fields)
    return await visitors.open(customer, address(conversation), **options or {})


async def finished(page, replies=1):
    await expect(page.locator("[data-state=complete]")).to_have_count(replies)
