from playwright.async_api import expect

from chat.background import run_db
from chat.help.loading import load_samples
from chat.simulator import Reply, ToolUse
from tests.browser.steps import finished
from tests.support.browsing import ask, log


async def test_a_source_appears_live_as_after_a_reload_and_opens_its_article(page, claude):
    await run_db(load_samples)
    claude.script(Reply(ToolUse("search_help", {"query": "returns"})), Reply("Within 30 days."))
    await ask(page, "Can I return this?")
    await finished(page)
    live = await page.locator(".sources").inner_html()
    await page.reload()
    assert await page.locator(".sources").inner_html() == live

    async with page.context.expect_page() as opened:
        await log(page).get_by_role("link", name="Returns and refunds").click()
    await expect((await opened.value).get_by_role("heading", level=1)).to_have_text("Returns and refunds")
