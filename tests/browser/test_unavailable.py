"""The off switch, budgets, the shop's notice and the orders page."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from playwright.async_api import expect

from chat import accounting
from chat.background import run_db
from chat.models import Controls, Conversation
from chat.simulator import Reply
from tests.browser.steps import PHONE, box, button, finished, open_stored
from tests.browser.test_accessibility import check
from tests.support.browsing import ask, until
from tests.support.cast import make_order


async def control(**fields):
    await run_db(lambda: Controls.objects.update_or_create(pk=1, defaults=fields))


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


async def test_a_switched_off_page_says_so_and_refusals_leave_it_as_it_was(visitors, dana, claude):
    await control(assistant_on=False)
    page = await visitors.open(dana, "/?order=1042")
    refusal = page.locator("#refusal")
    await expect(refusal).to_contain_text("switched off")
    await box(page).fill("My words")
    for name in ("Ask about order A-1042", "Ask about order A-1042", "Send"):
        await button(page, name).click()
        await expect(refusal).to_contain_text("switched off")
        await expect(box(page)).to_have_value("My words")
    assert page.url.endswith("/?order=1042")
    await link(page, "See your orders").click()
    await link(page, "Back to the chat").first.click()
    await expect(box(page)).to_have_value("My words")

    await control(assistant_on=True)
    claude.script(Reply("Yes."))
    await button(page, "Send").click()
    await finished(page)
    await page.wait_for_url("**/c/*/")
    await expect(refusal).to_be_empty()
    await expect(link(page, "See your orders")).to_be_hidden()


async def test_a_spent_budget_shows_at_load_and_a_mistake_offers_no_orders(visitors, dana, settings):
    settings.CHAT_MAX_MESSAGE_LENGTH = 100
    await run_db(accounting.spend, Decimal(2), accounting.Bill(dana.pk, Decimal(2)))
    page = await visitors.open(dana)
    await expect(page.locator("#refusal")).to_contain_text("today's limit")
    await expect(link(page, "See your orders")).to_be_visible()
    await ask(page, "x" * 101)
    await expect(page.locator("#refusal")).to_contain_text("too long")
    await expect(link(page, "See your orders")).to_be_hidden()


async def test_a_first_message_whose_receipt_was_lost_is_answered_once_after_a_reload(page, claude):
    claude.always(Reply("Yes."))
    await page.evaluate("addEventListener('chat:receipt', (event) => event.stopPropagation(), true)")
    await ask(page)
    await until(lambda: claude.calls)
    await box(page).fill("More")
    assert "/c/" not in page.url
    await page.reload(wait_until="commit")
    await finished(page)
    await expect(box(page)).to_have_value("More")
    await page.wait_for_function("() => !/outbox|unconfirmed/.test(Object.keys(sessionStorage))")
    await link(page, "New chat").click()
    await expect(page.locator("#welcome")).to_be_visible()
    assert (await run_db(Conversation.objects.count), len(claude.calls)) == (1, 1)


@pytest.mark.parametrize(("theme", "size"), [("light", PHONE), ("dark", {})])
async def test_a_long_notice_scrolls_and_the_orders_page_leads_back(visitors, dana, monkeypatch, theme, size):
    monkeypatch.setattr("chat.views.pages.ORDERS_PER_PAGE", 1)
    await run_db(make_order, dana, "A-7", "Kettle")
    await control(assistant_on=False, notice="Late.\n" * 80, notice_until=timezone.now() + timedelta(hours=1))
    page = await open_stored(visitors, dana, "When?", "Monday.", options={"color_scheme": theme, **size})
    notice, came_from = page.get_by_role("note"), page.url
    assert (await notice.bounding_box())["height"] <= page.viewport_size["height"] / 5 + 1
    await expect(button(page, "Send")).to_be_in_viewport(ratio=1)
    await notice.press("End")
    await page.wait_for_function("() => document.getElementById('shop-notice').scrollTop > 0")
    await check(page)

    await link(page, "See your orders").click()
    await link(page, "Older orders").click()
    await expect(link(page, "Older orders")).to_be_hidden()
    await check(page)
    card = await page.locator(".card").bounding_box()
    assert card["x"] + card["width"] / 2 == pytest.approx(page.viewport_size["width"] / 2, abs=1)
    await link(page, "Back to the chat").first.click()
    await expect(page).to_have_url(came_from)
