import json
import re

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from chat import handoff
from chat.background import run_db
from chat.models import Case, Controls, Mail, Message
from chat.simulator import Reply, ToolUse
from tests.browser.steps import PHONE, box, button, finished
from tests.browser.test_accessibility import check
from tests.support.browsing import ask, log, until
from tests.support.staff import make_staff


async def check_staff_page(page):
    results = await Axe().run(page, "#content")
    assert results.violations_count == 0, results.generate_report()


async def test_from_handoff_to_resolution_and_back_to_the_assistant(
    visitors, dana, claude, mailbox, settings
):
    settings.CHAT_STAFF_EMAILS, settings.CHAT_LOCAL_URL = "team@example.com", visitors.url
    claude.script(
        Reply(ToolUse("request_person", {"reason": "Wants to cancel A-1042."})),
        Reply("I have asked our team."),
        Reply("The refund takes three days."),
    )
    staff = await visitors.open(await run_db(make_staff, "alex", "Support agents"), "/admin/")
    await staff.get_by_role("link", name="Inbox").click()
    await expect(staff.get_by_role("status")).to_have_text("Live")
    page = await visitors.open(dana)
    await ask(page, "I want to cancel A-1042")
    await finished(page)
    await expect(page.locator("#handoff")).to_contain_text("Waiting for a person")
    await expect(staff.locator("#waiting")).to_contain_text("Wants to cancel A-1042.")
    await expect(staff).to_have_title(re.compile(r"^\(1\) Inbox"))
    await check_staff_page(staff)

    async def link_mailed_to(address):
        [mail] = await until(lambda: mailbox.to(address))
        return re.search(r"http\S+", mail.get_content())[0]

    await staff.goto(await link_mailed_to("team@example.com"))
    await expect(staff.locator("#case-orders")).to_contain_text("Trail shoes")
    await button(staff, "Claim").press("Enter")
    reply = staff.get_by_label("Reply to the customer")
    await expect(reply).to_be_focused()
    await expect(page.locator(".heading p")).to_contain_text("Shop staff", use_inner_text=True)
    await reply.fill("It is cancelled.")
    await staff.get_by_label("Private note", exact=True).fill("Third time this month")
    await staff.keyboard.press("Control+Enter")
    await expect(staff.locator("#case-notes")).to_contain_text("Third time this month")
    await ask(page, "Is somebody there?")
    await expect(log(staff)).to_contain_text("Is somebody there?")
    await check_staff_page(staff)

    # She leaves, so the reply has to reach her by email.
    await page.goto("about:blank")
    await button(staff, "Send reply").dblclick()
    await expect(reply).to_have_value("")
    await page.goto(await link_mailed_to("dana@example.com"))
    await expect(page.get_by_role("article", name="Shop staff")).to_contain_text(["It is cancelled."])
    # She reads the next one at once, and gets no email about it.
    await reply.fill("Anything else?")
    await reply.press("Control+Enter")
    await expect(log(page)).to_contain_text("Anything else?")
    await until(lambda: not Mail.objects.exists())
    assert len(mailbox.received) == 2

    await button(staff, "Resolve").click()
    await expect(page.locator("#handoff")).to_contain_text("resolved")
    await ask(page, "When do I get my money?")
    await expect(log(page)).to_contain_text("The refund takes three days.")
    await expect(log(staff)).to_contain_text("The refund takes three days.")
    told = json.dumps(claude.calls[-1].body)
    assert (told.count("It is cancelled."), "closed it" in told) == (1, True)
    assert "Third time" not in told + await page.content()


async def test_a_draft_outlasts_a_colleagues_claim_a_reload_and_a_lost_answer(visitors, page):
    visitors.expected += ["409", "ERR_FAILED"]
    await button(page, "Talk to a person").click()
    case = await until(Case.objects.first)
    alex, kim = [await run_db(make_staff, name, "Support agents") for name in ("alex", "kim")]
    staff = await visitors.open(alex, f"/admin/chat/case/{case.pk}/change/")
    reply = staff.get_by_label("Reply to the customer")
    await reply.fill("My draft")
    await run_db(handoff.claim, kim, case.conversation_id)
    await expect(button(staff, "Take over")).to_be_visible()
    await expect(reply).to_be_focused()
    await button(staff, "Send reply").click()
    await expect(staff.locator("#reply")).to_contain_text("kim has claimed this case.")
    await staff.reload()
    await expect(reply).to_have_value("My draft")
    await button(staff, "Take over").click()
    await expect(button(staff, "Resolve")).to_be_visible()

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    async def move_to_the_note(route):
        await note.focus()
        await route.continue_()

    note = staff.get_by_label("Private note", exact=True)
    await staff.route("**/act/", lose_the_answer, times=1)
    await button(staff, "Send reply").click()
    await expect(staff.locator("#reply")).to_contain_text("That did not work.")
    await staff.route("**/act/", move_to_the_note, times=1)
    await button(staff, "Send reply").click()
    await expect(reply).to_have_value("")
    # Otherwise the rest of a note would be typed into a reply.
    await expect(note).to_be_focused()
    assert await run_db(list, Message.objects.values_list("text", flat=True)) == ["My draft"]


@pytest.mark.parametrize("options", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}])
async def test_each_state_is_accessible_and_the_button_answers_with_the_assistant_off(
    visitors, dana, sam, claude, options
):
    await run_db(Controls.objects.create, pk=1, assistant_on=False)
    page = await visitors.open(dana, reduced_motion="reduce", **options)
    person, state = button(page, "Talk to a person"), page.locator("#handoff")
    await person.click()
    await button(page, "Withdraw request").click()
    await expect(page.locator("#announcer")).to_contain_text("withdrawn")
    await person.click()
    await expect(state).to_contain_text("Waiting for a person")
    await page.reload()
    await person.click()
    await expect(page.get_by_text("We have your request.")).to_be_visible()
    await check(page)

    conversation_id = (await run_db(Case.objects.open().get)).conversation_id
    await run_db(handoff.claim, sam, conversation_id)
    await expect(box(page)).to_have_attribute("placeholder", "Write to our team")
    assert re.findall(r".*\bAI\b.*", await page.locator("#chat").inner_text()) == [
        "The AI assistant is paused."
    ]
    await run_db(handoff.reply, sam, conversation_id, "Sam here.")
    await person.click()
    await expect(page.get_by_text("goes straight to our team")).to_be_visible()
    await check(page)

    await run_db(handoff.resolve, sam, conversation_id)
    await expect(state).to_contain_text("resolved")
    await check(page)
    await person.click()
    await expect(state).to_contain_text("Waiting for a person")
    assert claude.calls == []
