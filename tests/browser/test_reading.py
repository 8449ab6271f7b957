from playwright.async_api import expect

from chat.background import run_db
from chat.models import Feedback
from chat.simulator import Gate, Reply, Text, ToolUse
from tests.browser.steps import button, finished, open_stored
from tests.support.browsing import ask, log, until
from tests.support.cast import make_order

LINES = "A line.\n\n" * 30
AS_TYPED = "$19.99 and $4.50, ~2 days (~48 h), A_1_B and List<String>"
MARKUP = '<img src=/x><b hx-get="/x" hx-trigger="load">hi</b>'


async def test_the_view_follows_only_a_reader_who_is_at_the_end(page, claude):
    gates = [Gate(), Gate()]
    claude.script(Reply(Text(LINES, "One ", gates[0], LINES, "Two ", gates[1], LINES, "Three")))
    await ask(page)
    await expect(log(page).get_by_text("One")).to_be_in_viewport()
    await page.evaluate("scroller.scrollTop = 100")
    gates[0].open()
    await expect(log(page)).to_contain_text("Two")
    await expect(button(page, "Jump to the end")).to_be_visible()
    assert await page.evaluate("scroller.scrollTop") == 100
    await button(page, "Jump to the end").click()
    gates[1].open()
    await finished(page)
    await expect(log(page).get_by_text("Three")).to_be_in_viewport()


async def test_a_reply_shows_work_keeps_a_selection_and_is_announced_once(page, claude):
    thinking, rest = Gate(), Gate()
    table = "\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n- `code`\n"
    claude.script(Reply(thinking, Text(*AS_TYPED, "\n\nThen ", rest, "more.", *table)))
    await page.evaluate(
        """window.said = []
        new MutationObserver(() => said.push(announcer.textContent)).observe(announcer, {childList: true})"""
    )
    await ask(page)
    status = page.locator(".status")
    await expect(status).to_be_visible()
    assert await status.evaluate("node => getComputedStyle(node, '::after').content") == '"Thinking"'
    thinking.open()
    await expect(log(page)).to_contain_text("Then")
    await page.locator(".text p").first.select_text()
    assert await page.evaluate("said") == []
    rest.open()
    await finished(page)
    assert (await page.evaluate("getSelection().toString()")).strip() == AS_TYPED
    (said,) = await page.evaluate("said")
    assert said.startswith(f"{AS_TYPED}\n\nThen more.")
    await expect(log(page)).to_have_attribute("aria-live", "off")
    live = await page.locator(".text").inner_html()
    await page.reload()
    assert await page.locator(".text").inner_html() == live.replace(' data-htmx-powered="true"', "")


async def test_messages_products_titles_and_replies_stay_text(page, dana, sam, visitors, claude, settings):
    settings.CHAT_SHOP_URL = "https://shop.example"
    await run_db(make_order, dana, "A-7", MARKUP)
    links = " [a](javascript:void(0)) [b](https://other.example/) [c](https://shop.example/) ![d](/x)"
    claude.script(Reply(ToolUse("get_order", {"order_id": "A-7"})), Reply(Text(*MARKUP, *links)))
    await page.reload()
    await expect(page.locator("#welcome")).to_contain_text(MARKUP)
    await ask(page, MARKUP)
    await finished(page)
    for _ in ("live", "reloaded"):
        for part in (".customer", ".card", ".text", "h1", "#history"):
            await expect(page.locator(part)).to_contain_text(MARKUP)
        await expect(page.locator("img, [hx-get]")).to_have_count(0)
        await expect(page.locator(".text a")).to_have_attribute("href", "https://shop.example/")
        await page.reload()
    admin = await visitors.open(sam, f"/admin/chat/conversation/{page.url.split('/')[-2]}/change/")
    await expect(admin.locator("#content")).to_contain_text(MARKUP)
    await expect(admin.locator("img[src='/x'], [hx-get]")).to_have_count(0)


async def test_a_reply_can_be_copied_and_rated_with_a_comment(visitors, dana):
    options = {"permissions": ["clipboard-read", "clipboard-write"]}
    page = await open_stored(visitors, dana, "When?", "On **Monday**.", options=options)
    await button(page, "Copy").click()
    await expect(page.locator("#announcer")).to_have_text("Copied")
    assert await page.evaluate("navigator.clipboard.readText()") == "On Monday."

    await button(page, "Bad reply").click()
    await page.get_by_label("add a comment").fill("It came on Friday")
    await button(page, "Add comment").click()
    await expect(page.get_by_role("dialog")).to_be_hidden()
    stored = await run_db(Feedback.objects.get)
    assert (stored.rating, stored.comment) == ("down", "It came on Friday")
    await page.reload()
    await page.get_by_role("button", name="Bad reply", pressed=True).click()
    await until(Feedback.objects.filter(rating="", comment="It came on Friday").exists)


async def test_right_to_left_messages_read_from_the_right(visitors, dana):
    page = await open_stored(visitors, dana, "איפה ההזמנה?", "طلبك في الطريق.\n\nIn English.")
    directions = "nodes => nodes.map(node => getComputedStyle(node).direction)"
    assert await page.locator(".message p").evaluate_all(directions) == ["rtl", "rtl", "ltr"]


async def test_live_updates_use_the_pages_language_and_the_browsers_zone(
    visitors, dana, claude, transport, monkeypatch
):
    if transport == "stream":
        monkeypatch.setattr("chat.consumers.from_our_page", lambda request: False)
        visitors.expected += ["WebSocket", "htmx:ws:error"]
    claude.script(Reply(ToolUse("get_order", {"order_id": "A-1042"})), Reply("Да."))
    context = await visitors.context(dana, locale="en-US", timezone_id="Pacific/Kiritimati")
    # Only the page's own request asks for Russian.
    await context.add_cookies([{"name": "django_language", "value": "ru", "url": visitors.url}])
    await context.add_init_script("if (location.host) document.cookie = 'django_language=en; path=/'")
    page = await context.new_page()
    await page.goto("/")
    await page.locator(".order").click()
    await finished(page)
    # Placed on 28 December at 10:00 UTC. The estimate is a date, which no zone moves.
    for text in ("29 дек. 2026", "5 янв. 2027", "19,99"):
        await expect(page.locator(".card")).to_contain_text(text)
