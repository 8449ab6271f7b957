import re
from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from chat.background import run_db
from chat.models import Order
from chat.simulator import Reply
from tests.browser.steps import PHONE, finished
from tests.support.cast import PASSWORD

CLIPPED = """[document.documentElement, ...document.querySelectorAll("button, .button, .card, .timeline li")]
    .filter(element => element.scrollWidth > element.clientWidth).map(element => element.textContent)"""


async def fits(page):
    assert await page.evaluate(CLIPPED) == []


@pytest.mark.parametrize(
    ("locale", "question", "placed", "waiting"),
    [
        ("pt-BR", "Onde está meu pedido A-1042?", "29 de dez. de 2026", "Aguardando um atendente"),
        ("ru", "Где мой заказ A-1042?", "29 дек. 2026 г.", "Ожидаем оператора"),
        ("zh-CN", "我的订单 A-1042 到哪里了？", "2026年12月29日", "正在等待人工客服"),
    ],
    ids=["pt", "ru", "zh"],
)
async def test_a_visit_on_a_phone_is_in_the_browsers_language_and_time_zone(
    visitors, dana, claude, locale, question, placed, waiting
):
    # The longest status, and an hour at which it is tomorrow in Shanghai.
    evening = datetime(2026, 12, 28, 20, tzinfo=UTC)
    await run_db(Order.objects.update, status="partially_shipped", placed_at=evening)
    claude.script(Reply("👍"))
    page = await visitors.open(None, locale=locale, timezone_id="Asia/Shanghai", **PHONE)
    await fits(page)
    await page.locator("[name=login]").fill("dana")
    await page.locator("[name=password]").fill(PASSWORD)
    await page.keyboard.press("Enter")
    await expect(page.locator(".order time")).to_have_text(placed)
    await fits(page)

    await page.locator(".order").click()
    await finished(page)
    await expect(page.locator(".customer")).to_have_text(question)
    await expect(page.locator(".card time").first).to_have_text(placed)
    await fits(page)

    await page.locator("#person").click()
    await expect(page.locator("#handoff")).to_contain_text(waiting)
    await fits(page)
    assert not re.search(r"\b(the|your?|order)\b", await page.locator("#chat").inner_text(), re.IGNORECASE)
    await page.goto(await page.locator(".account a").nth(1).get_attribute("href"))
    await fits(page)
