from PIL import Image
from playwright.async_api import expect

from chat.simulator import Reply
from tests.browser.steps import button, finished, sign_in


async def test_the_shops_link_survives_sign_in_and_asks_nothing_by_itself(
    visitors, dana, claude, settings, tmp_path
):
    Image.new("RGB", (8, 8)).save(tmp_path / "logo.png")
    settings.CHAT_SHOP_LOGO = str(tmp_path / "logo.png")
    settings.CHAT_SHOP_URL, settings.CHAT_SHOP_EMAIL = "https://shop.example/", "help@shop.example"
    settings.CHAT_ACCENT_COLOR = "fc0"
    claude.script(Reply("Soon."))
    page = await visitors.open(None, "/?order=1042")
    await expect(page.get_by_role("link", name="help@shop.example")).to_be_visible()
    await expect(page.locator("img")).to_have_js_property("naturalWidth", 8)
    await expect(button(page, "Email me a code")).to_have_css("background-color", "rgb(255, 204, 0)")
    await sign_in(page, "dana")

    await expect(page.locator("#welcome")).to_contain_text("I am an AI assistant")
    await expect(page.locator(".card [aria-current=step]")).to_have_text("Shipped")
    for name, address in [
        ("Track parcel", "https://www.ups.com/track?tracknum=1Z999AA10123456784"),
        ("Back to the shop", "https://shop.example/"),
    ]:
        await expect(page.get_by_role("link", name=name)).to_have_attribute("href", address)
    assert claude.calls == []
    await button(page, "Ask about order A-1042").click()
    await finished(page)
    await expect(page.locator(".customer")).to_have_text("Where is my order A-1042?")


async def test_scripts_and_styles_arrive_in_under_60_kb(page):
    sizes = await page.evaluate(
        r"""performance.getEntriesByType("resource").filter(entry => /\.(js|css)\b/.test(entry.name))
        .map(entry => entry.encodedBodySize)"""
    )
    print(f"{sum(sizes)} bytes in {len(sizes)} files")
    assert min(sizes) > 0
    assert sum(sizes) < 60_000
