import asyncio

from tests.support import waiting


async def ask(page, text="Hello"):
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.get_by_role("button", name="Send", exact=True).click()


def log(page):
    return page.get_by_role("log")


async def until(condition):
    return await asyncio.to_thread(waiting.until, condition)
