import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from chat.background import run_db
from chat.simulator import Gate, Reply
from tests.browser.steps import PHONE, box, button, open_stored
from tests.support.browsing import ask
from tests.support.cast import make_order

WIDE = "| " + " | ".join(["Unbreakable"] * 12) + " |\n"
REPLY = f"# Title\n\n> [Shop](https://shop.example/) `x`\n\n{WIDE}{'|-' * 12}|\n{WIDE}\n```\n{'x' * 200}\n```"


async def check(page):
    results = await Axe().run(page)
    assert results.violations_count == 0, f"{page.url}\n{results.generate_report()}"
    overflowing = "[document.documentElement, ...document.querySelectorAll('#scroller')]"
    assert not await page.evaluate(f"{overflowing}.some(node => node.scrollWidth > node.clientWidth)")


# Each theme with the accent that is hardest to read on it.
@pytest.mark.parametrize(("theme", "accent", "size"), [("light", "#ff0", {}), ("dark", "#001", PHONE)])
async def test_no_page_has_an_axe_violation_or_scrolls_sideways(
    visitors, dana, settings, theme, accent, size
):
    settings.CHAT_ACCENT_COLOR, settings.CHAT_SIMULATED = accent, True
    settings.CHAT_SHOP_URL, settings.CHAT_SHOP_PHONE = "https://shop.example/", "+1 555 0100"
    visitors.expected += ["404"]
    for status in ("pending", "delivered", "failed"):
        await run_db(make_order, dana, status, *["Long" * 40] * 7, status=status)
    page = await open_stored(
        visitors,
        dana,
        *("x" * 300, REPLY),
        state="truncated",
        order_numbers=["A-1042", "delivered"],
        options={"color_scheme": theme, "reduced_motion": "reduce", **size},
    )
    await check(page)
    await button(page, "Good reply").click()
    await expect(page.get_by_role("dialog")).to_be_visible()
    await check(page)
    await page.goto("/?order=9")
    await check(page)
    if size:
        await button(page, "Conversations").click()
        await check(page)
    await button(page, "Rename or remove").click()
    await check(page)
    for path in ("/accounts/logout/", "/accounts/password/change/", "/accounts/inactive/", "/missing/"):
        await page.goto(path)
        await check(page)
    await page.context.clear_cookies()
    await page.goto("/")
    await page.locator("[name=login]").fill("dana")
    await page.locator("[name=password]").fill("wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_be_visible()
    await check(page)


async def test_the_keyboard_reaches_everything(visitors, dana):
    page = await open_stored(visitors, dana, "When?", "Monday.", options=PHONE)

    async def press_until(key, target):
        for _ in range(12):
            await page.keyboard.press(key)
            if await target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail(f"{key} never reached {target}")

    await expect(box(page)).to_be_focused()
    for name in ("Bad reply", "Copy", "Conversations"):
        await press_until("Shift+Tab", button(page, name))
    await page.keyboard.press("Enter")
    await press_until("Tab", button(page, "Rename or remove"))
    await page.keyboard.press("Enter")
    await expect(page.get_by_label("Title")).to_be_focused()
    await page.keyboard.press("Escape")
    await press_until("Tab", page.get_by_role("button", name="Sign out"))
    await page.keyboard.press("Escape")
    await expect(button(page, "Conversations")).to_be_focused()


async def test_nothing_moves_under_reduced_motion(page, claude):
    claude.script(Reply(Gate()))
    await ask(page)
    await expect(page.locator(".status")).to_be_visible()
    endless = "document.getAnimations().filter(animation => animation instanceof CSSAnimation).length"
    assert await page.evaluate(endless) == 1
    await page.emulate_media(reduced_motion="reduce")
    assert await page.evaluate(endless) == 0
