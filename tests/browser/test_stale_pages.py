"""Clicks and saves that cross somebody else's change."""

import pytest
from playwright.async_api import expect

from chat import handoff
from chat.background import run_db
from chat.models import Article, Case, Conversation, Feedback, Note
from tests.browser.steps import PHONE, button, open_stored
from tests.browser.test_handoff import check_staff_page
from tests.handoff.test_inbox import open_case
from tests.handoff.test_inbox import page as case_path
from tests.handoff.test_stale_pages import CARD, MASKED, replies
from tests.pages.stored import address
from tests.support.browsing import ask, log, until
from tests.support.staff import make_staff


@pytest.fixture
def case(server, dana):
    return open_case(dana)


@pytest.fixture
def alex(server):
    return make_staff("alex", "Support agents")


@pytest.fixture
def kim(server):
    return make_staff("kim", "Support agents")


async def open_desk(visitors, agent, case, **options):
    """The case page, and a list that grows with each action that it sends."""
    visitors.expected.append("409")
    page, sent = await visitors.open(agent, case_path(case), **options), []
    page.on("request", lambda request: request.url.endswith("/act/") and sent.append(request))
    await expect(page.locator("#transcript-line")).to_have_text("Live")
    return page, sent


async def shorten_holds(page):
    """For tests that are not about how long a changed button takes no click."""
    await page.evaluate(
        "() => { const set = setTimeout; setTimeout = (run, ms) => set(run, ms === 1500 ? 200 : ms); }"
    )


async def click_after(page, name, appears, delay):
    """Clicks that button `delay` ms after `appears` does. Timed in the page, so a slow test is never late."""
    await page.evaluate(
        """([name, appears, delay]) => {
          const watcher = new MutationObserver(() => {
            if (!document.body.innerText.includes(appears)) return;
            watcher.disconnect();
            setTimeout(() => {
              [...document.querySelectorAll("button")].find((one) => one.textContent === name).click();
              document.body.dataset.clicked = name;
            }, delay);
          });
          watcher.observe(document.body, { childList: true, subtree: true, characterData: true });
        }""",
        [name, appears, delay],
    )
    return lambda: expect(page.locator("body")).to_have_attribute("data-clicked", name)


async def test_a_click_aimed_at_claim_does_not_take_over(visitors, case, alex, kim):
    page, sent = await open_desk(visitors, alex, case)
    clicked = await click_after(page, "Take over", "Take over", 600)
    await run_db(handoff.claim, kim, case.conversation_id)
    await clicked()
    await button(page, "Take over").click()
    await expect(button(page, "Resolve")).to_be_visible()
    assert len(sent) == 1


async def test_a_slow_double_click_claims_and_does_not_resolve(visitors, case, alex):
    page, sent = await open_desk(visitors, alex, case)
    clicked = await click_after(page, "Resolve", "Resolve", 500)
    await button(page, "Claim").dblclick()
    await clicked()
    await expect(button(page, "Resolve")).to_be_enabled()
    assert {request.post_data_json["action"] for request in sent} == {"claim"}


async def test_resolve_waits_for_a_message_that_has_only_just_been_shown(visitors, dana, case, alex):
    await run_db(handoff.claim, alex, case.conversation_id)
    customer = await visitors.open(dana, address(case.conversation))
    page, sent = await open_desk(visitors, alex, case)
    await expect(button(page, "Resolve")).to_be_enabled()
    clicked = await click_after(page, "Resolve", "One more thing", 150)
    await ask(customer, "One more thing")
    await clicked()
    await button(page, "Resolve").click()
    await expect(page.locator("#standing")).to_contain_text("Resolved")
    assert len(sent) == 1


async def test_resolve_leads_to_a_message_that_was_below_the_screen(visitors, case, alex):
    await run_db(handoff.claim, alex, case.conversation_id)
    for text in ("Line\n" * 40, "One more thing"):
        await run_db(case.conversation.messages.create, role="customer", text=text)
    page, _ = await open_desk(visitors, alex, case, **PHONE)
    await shorten_holds(page)
    await button(page, "Resolve").click()
    await expect(log(page).get_by_text("One more thing")).to_be_in_viewport()
    assert await run_db(Case.objects.open().exists)
    await button(page, "Resolve").click()
    await expect(page.locator("#standing")).to_contain_text("Resolved")


async def test_a_draft_is_neither_masked_nor_reopens_a_case_unasked(visitors, case, alex, kim):
    page, _ = await open_desk(visitors, alex, case)
    draft = page.get_by_label("Reply to the customer")
    await draft.fill(CARD)
    await run_db(handoff.resolve, kim, case.conversation_id)
    await expect(button(page, "Step in again")).to_be_visible()
    await page.reload()
    await shorten_holds(page)
    await button(page, "Send reply").dblclick()
    await expect(page.locator("#reply")).to_contain_text("kim resolved this case")
    await button(page, "Open a new case and send").dblclick()
    await expect(page.locator("#reply blockquote")).to_have_text(MASKED)
    await expect(button(page, "Send it masked")).to_be_enabled()
    await check_staff_page(page)
    await expect(draft).to_have_value(CARD)
    assert await run_db(replies) == []
    await button(page, "Send it masked").click()
    await expect(draft).to_have_value("")
    await expect(draft).to_be_focused()
    assert await run_db(replies) == [MASKED]


async def test_a_note_can_be_reworded_instead_of_masked(visitors, case, alex):
    page, _ = await open_desk(visitors, alex, case)
    draft = page.get_by_label("Private note", exact=True)
    await draft.fill(CARD)
    await draft.press("Control+Enter")
    await expect(page.locator("#note blockquote")).to_have_text(MASKED)
    await draft.fill("The card is fine.")
    await expect(button(page, "Save it masked")).to_be_hidden()
    await draft.press("Control+Enter")
    assert (await until(Note.objects.first)).text == "The card is fine."


async def test_an_article_keeps_both_edits_and_a_double_click_saves_once(visitors, alex):
    visitors.expected.append("409")
    article = await run_db(
        Article.objects.create, title="Fees", slug="fees", body="\nA\n\nB ", published=True
    )
    page = await visitors.open(alex, f"/admin/chat/article/{article.pk}/change/")
    await page.get_by_label("Keywords").fill("costs")
    await run_db(Article.objects.update, published=False)
    await button(page, "Save").click()
    await expect(page.locator(".stale dt")).to_have_text(["Published"])
    await page.wait_for_load_state()
    await button(page, "Save").dblclick()
    await expect(page.locator(".messagelist li")).to_contain_text(["was changed successfully"])
    assert await run_db(Article.objects.values_list("keywords", "published").get) == ("costs", False)


async def test_two_tabs_show_each_others_comment_before_replacing_it(visitors, dana):
    visitors.expected.append("409")
    first = await open_stored(visitors, dana, "When?", "Monday.")
    second = await visitors.open(dana, first.url)
    await shorten_holds(second)
    await button(first, "Bad reply").click()
    await first.get_by_label("add a comment").fill("From the first")
    await button(second, "Good reply").click()
    await second.get_by_label("add a comment").fill("From the second")
    await button(first, "Add comment").click()
    await expect(first.get_by_role("dialog")).to_be_hidden()
    await button(second, "Add comment").click()
    await expect(second.get_by_role("dialog")).to_contain_text("“From the first”")
    assert await run_db(Feedback.objects.values_list("rating", "comment").get) == ("up", "From the first")
    await button(second, "Add comment").click()
    await expect(second.get_by_role("dialog")).to_be_hidden()
    await first.reload()
    await button(first, "Bad reply").click()
    await expect(first.get_by_label("add a comment")).to_have_value("From the second")


async def test_a_rename_shows_a_newer_title_before_replacing_it(visitors, dana):
    visitors.expected.append("409")
    page = await open_stored(visitors, dana, "My boots?", title="Boots")
    await shorten_holds(page)
    await button(page, "Rename or remove").first.click()
    await page.get_by_label("Title").fill("Winter boots")
    await run_db(Conversation.objects.update, title="Tent", renamed=True)
    await button(page, "Rename").click()
    await expect(page.get_by_role("dialog")).to_contain_text("renamed to “Tent”")
    await button(page, "Rename").click()
    await expect(page.locator("h1")).to_have_text("Winter boots")
