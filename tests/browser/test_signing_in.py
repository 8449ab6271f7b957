import re

import pytest
from playwright.async_api import expect

from tests.accounts.provider import Provider
from tests.browser.steps import PHONE, button
from tests.browser.test_accessibility import check
from tests.support.browsing import until


@pytest.fixture
def provider(settings):
    with Provider() as provider:
        settings.OIDC = provider.settings
        yield provider
        provider.shutdown()


@pytest.mark.parametrize("theme", ["light", "dark"])
async def test_both_ways_in_are_accessible_and_keep_the_shops_link(
    visitors, dana, provider, mailoutbox, theme
):
    visitors.expected += [provider.url, "403"]
    page = await visitors.open(None, "/?order=1042", color_scheme=theme, reduced_motion="reduce", **PHONE)
    await check(page)
    await page.get_by_role("link", name="Continue with Acme").click()
    await expect(page.get_by_role("heading", name="We could not sign you in")).to_be_visible()
    await check(page)
    await page.get_by_role("link", name="Back to sign-in").click()

    await page.get_by_label("Email address").fill(dana.email)
    await button(page, "Email me a code").click()
    await page.get_by_label("Code").fill("wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Incorrect code")).to_be_visible()
    await check(page)
    await until(lambda: mailoutbox)
    await page.get_by_label("Code").fill(re.search(r"\w{4}-\w{4}", mailoutbox[0].body)[0])
    await page.keyboard.press("Enter")
    await expect(button(page, "Ask about order A-1042")).to_be_visible()

    # A new browser: without its cookies, this page would be refused its socket and reload by itself.
    provider.userinfo["email"] = dana.email
    page = await visitors.open(None, "/?order=1042")
    await page.get_by_role("link", name="Continue with Acme").click()
    await expect(button(page, "Ask about order A-1042")).to_be_visible()
