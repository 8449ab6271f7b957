import pytest
from django.contrib.staticfiles import finders
from playwright.async_api import async_playwright

from chat.rendering.live import LiveMarkdown
from chat.rendering.markdown import render_markdown
from tests.rendering.page import pieces
from tests.rendering.samples import REPLY
from tests.support.browsing import launch

SWAP = """async frames => {
    for (const text of frames) await htmx.swap({text, target: document.body, sourceElement: document.body})
}"""
SELECT = """([selector, text]) => {
    const node = [...document.querySelector(selector).childNodes].find(node => node.data?.includes(text))
    const start = node.data.indexOf(text)
    getSelection().setBaseAndExtent(node, start, node, start + text.length)
}"""
# Compares nodes, not markup, so that text left in several nodes counts as a difference.
EQUALS = """html => {
    const reloaded = document.createElement("template")
    reloaded.innerHTML = html
    const live = document.querySelector("#reply").cloneNode(true)
    for (const element of [live, ...live.querySelectorAll("*")]) element.removeAttribute("data-htmx-powered")
    return live.isEqualNode(reloaded.content.firstChild)
}"""
# The list and the paragraph change shape after they are first shown.
TEXT = REPLY + "\n- tight\n- at first\n\n- then spaced\n\nPrices:\na | b\n-|-\n1 | 2\n\n***\n"


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        page = await browser.new_page()
        await page.set_content('<div id="reply" class="text"></div>')
        await page.add_script_tag(path=finders.find("chat/vendor/htmax-4.0.2.min.js"))
        yield page
        await browser.close()


async def test_htmx_builds_the_reloaded_page_and_keeps_a_selection(page):
    reloaded = f'<div id="reply" class="text">{render_markdown(TEXT)}</div>'
    final_morph = f'<hx-partial hx-target="#reply" hx-swap="outerMorph">{reloaded}</hx-partial>'
    for selector, selected, written_up_to in [
        ("#reply > p", "takes ~2 days", " the item"),
        ("#reply li li", "keep the label", " the receipt"),
    ]:
        live = LiveMarkdown("reply")
        middle = TEXT.index(written_up_to) + len(written_up_to)
        await page.evaluate(SWAP, [live.reset(""), *filter(None, map(live.append, pieces(TEXT[:middle], 5)))])
        await page.evaluate(SELECT, [selector, selected])
        await page.evaluate(SWAP, list(filter(None, map(live.append, pieces(TEXT[middle:], 5)))))
        assert await page.evaluate(EQUALS, reloaded)

        await page.evaluate(SWAP, [final_morph])
        assert await page.evaluate("getSelection().toString()") == selected
