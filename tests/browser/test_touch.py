"""On a phone, a tap beside a menu or a dialog closes it, and does nothing else."""

import pytest
from playwright.async_api import expect

from tests.browser.steps import PHONE, box, button, open_stored

RECORD_PRESSES = """() => {
    window.pressed = [];
    document.addEventListener("click", ({ target }) => {
        if (!target.closest("#sidebar, dialog")) pressed.push(target.outerHTML);
    }, true);
}"""


@pytest.fixture
async def page(visitors, dana):
    options = {**PHONE, "has_touch": True, "is_mobile": True, "reduced_motion": "reduce"}
    return await open_stored(visitors, dana, "When?", "Monday.", options=options)


async def tap_over(page, selector):
    """What the tap pressed on the page behind."""
    place = await page.locator(selector).bounding_box()
    await page.evaluate(RECORD_PRESSES)
    await page.touchscreen.tap(place["x"] + place["width"] - 8, place["y"] + place["height"] / 2)
    await expect(page.locator(":popover-open, dialog[open]")).to_have_count(0)
    return await page.evaluate("pressed")


async def test_a_tap_beside_the_menu_only_closes_it(page):
    await box(page).fill("My draft")
    for behind in ("#send", "#person"):
        await button(page, "Conversations").tap()
        await expect(page.get_by_role("navigation")).to_be_visible()
        assert await tap_over(page, behind) == []
    await expect(box(page)).to_have_value("My draft")


async def test_so_it_does_after_the_screen_has_turned_wide(page):
    await button(page, "Conversations").tap()
    await page.set_viewport_size({"width": 900, "height": 400})
    assert await tap_over(page, "#person") == []


async def test_a_tap_beside_a_dialog_only_closes_it(page):
    await button(page, "Good reply").tap()
    await expect(page.get_by_role("dialog")).to_be_visible()
    assert await tap_over(page, "#person") == []


async def test_a_tap_beside_the_menus_dialog_leaves_the_menu_open(page):
    await button(page, "Conversations").tap()
    await button(page, "Rename or remove").tap()
    await page.touchscreen.tap(340, 20)
    await expect(page.get_by_role("dialog")).to_be_hidden()
    await expect(page.get_by_role("navigation")).to_be_visible()


async def test_a_dialog_outlasts_a_tap_on_its_edge_and_keeps_what_was_typed(page):
    await button(page, "Good reply").tap()
    dialog = page.get_by_role("dialog")
    await dialog.tap(position={"x": 12, "y": 12})
    await dialog.get_by_role("textbox").fill("A long comment")
    await page.touchscreen.tap(340, 20)
    await dialog.get_by_role("textbox").tap()
    await expect(dialog.get_by_role("textbox")).to_have_value("A long comment")
