from zipfile import ZipFile

from playwright.async_api import expect

from tests.browser.steps import PHONE, button
from tests.browser.test_accessibility import check


async def test_a_customer_downloads_and_asks_on_a_phone_and_staff_erase(visitors, dana, sam):
    page = await visitors.open(dana, **PHONE)
    await button(page, "Conversations").click()
    await page.get_by_role("link", name="Your data").click()
    async with page.expect_download() as started:
        await button(page, "Download my data").click()
    with ZipFile(await (await started.value).path()) as archive:
        assert b"A-1042" in archive.read("orders.json")
    await check(page)
    await page.get_by_role("checkbox").check()
    await button(page, "Ask for erasure").click()
    await expect(page.get_by_role("status")).to_contain_text("We received your request")
    await check(page)

    desk = await visitors.open(sam, "/admin/chat/erasurerequest/")
    await desk.get_by_role("link", name=dana.email).click()
    await desk.get_by_label("To confirm").fill(dana.email)
    await button(desk, "Erase for good").click()
    await expect(desk.get_by_text("Erased the account")).to_be_visible()
    await page.reload()
    await expect(page.locator("[name=login]")).to_be_visible()
