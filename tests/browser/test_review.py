from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from chat.background import run_db
from chat.models import Review
from chat.simulator import Gate, Reply, Text
from tests.support.browsing import ask
from tests.support.staff import make_exchange, make_staff


async def test_a_reviewer_works_through_the_queue_by_keyboard(visitors, dana):
    for title in ("First", "Second", "Third"):
        await run_db(make_exchange, dana, title=title)
    page = await visitors.open(await run_db(make_staff, "rita", "Reviewers"), "/admin/chat/review/")

    async def press(*keys):
        for key in keys[:-1]:
            await page.keyboard.press(key)
        async with page.expect_navigation():
            await page.keyboard.press(keys[-1])

    await page.get_by_role("link", name="Start reviewing").focus()
    await press("Enter")
    await expect(page.locator("[data-focus]")).to_contain_text("It has shipped.")
    results = await Axe().run(page, "#content")
    assert results.violations_count == 0, results.generate_report()
    await press("2", "n", *"3s", "Enter", "x", "Control+Enter")
    await press("s")
    await expect(page.locator("#content h1")).to_contain_text("Third")
    await press("1", "Enter")
    await press("5", "Enter")
    await expect(page.get_by_text("Nothing waits for review.")).to_be_visible()
    verdicts = await run_db(list, Review.objects.order_by("pk").values_list("verdict", "note"))
    assert verdicts == [("wrong", "3s\nx"), ("misuse", ""), ("fine", "")]


async def test_two_clicks_lead_to_a_transcript_that_streams_and_ends_up_as_a_reload(visitors, page, claude):
    gate = Gate()
    claude.script(Reply("Hello."), Reply(Text("It **has** left ", gate, "us.\n\n- By UPS")))
    await ask(page, "Hi")
    await expect(page.get_by_role("log")).to_contain_text("Hello.")
    staff = await visitors.open(await run_db(make_staff, "alex", "Support agents"), "/admin/")
    await staff.get_by_role("link", name="Conversations").click()
    await staff.get_by_role("link", name="Hi", exact=True).click()
    await expect(staff.get_by_role("status")).to_have_text("Live")
    await ask(page, "Where is A-1042?")
    await expect(staff.locator("[data-state=streaming] .text")).to_contain_text("It has left")
    await expect(staff.locator(".result")).to_contain_text("1Z999AA10123456784")
    await expect(staff.locator(".step.tool")).to_contain_text("as a prefetch")
    await staff.get_by_text("Result, as the model got it").click()
    gate.open()
    await expect(staff.locator("[data-state=complete]")).to_have_count(2)
    await expect(staff.locator(".result")).to_be_hidden()
    await expect(staff.get_by_role("log").get_by_role("button")).to_have_count(0)
    streamed = await staff.get_by_role("log").text_content()
    await staff.reload()
    await expect(staff.get_by_role("log")).to_have_text(streamed)
