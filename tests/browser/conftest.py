"""Chromium, driven as a customer would. Any console error or request to another host fails the test."""

import pytest
from playwright.async_api import async_playwright, expect

from chat.background import run_db
from tests.support.browsing import launch
from tests.support.clients import session_cookie
from tests.support.waiting import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
async def chromium():
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        yield browser
        await browser.close()


class Visitors:
    def __init__(self, chromium, url):
        self.chromium, self.url = chromium, url
        self.contexts, self.problems = [], []
        # Parts of console errors that the test provokes on purpose.
        self.expected = []

    async def context(self, user=None, **options):
        context = await self.chromium.new_context(base_url=self.url, **options)
        self.contexts.append(context)
        context.set_default_timeout(PATIENCE * 1000)
        context.on(
            "console",
            lambda entry: (
                entry.type == "error" and self.problems.append(f"{entry.text} {entry.location['url']}")
            ),
        )
        context.on("weberror", lambda error: self.problems.append(str(error.error)))
        context.on("request", self._check_host)
        if user:
            cookie = await run_db(session_cookie, user)
            await context.add_cookies([{"name": "sessionid", "value": cookie, "url": self.url}])
        return context

    async def open(self, user=None, path="/", **options):
        page = await (await self.context(user, **options)).new_page()
        await page.goto(path)
        return page

    def _check_host(self, request):
        if not request.url.startswith((self.url, "blob:", "data:")):
            self.problems.append(f"request to {request.url}")


@pytest.fixture
async def visitors(chromium, server):
    visitors = Visitors(chromium, server.url)
    yield visitors
    problems = [text for text in visitors.problems if not any(part in text for part in visitors.expected)]
    for context in visitors.contexts:
        await context.close()
    assert problems == []


@pytest.fixture
async def page(visitors, dana):
    """Dana's new chat."""
    return await visitors.open(dana)
