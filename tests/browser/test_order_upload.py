import os

from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from chat.background import run_db
from chat.models import Order
from chat.orders import uploads
from chat.orders.tables import updated_at
from chat.simulator import Reply
from chatsite.server.admission import MAX_BODY_BYTES
from tests.support.waiting import PATIENCE

SAVED = 1_780_000_000
HEADER = "order_id;email;status;eta;notes\n"


async def choose(visitors, user, path):
    page = await visitors.open(user, "/admin/chat/order/")
    await page.get_by_role("link", name="Import a file").click()
    await page.wait_for_load_state()
    await page.get_by_label("File", exact=True).set_input_files(path)
    await page.get_by_role("button", name="Preview").click()
    return page


async def test_staff_settle_an_ambiguity_look_at_the_preview_and_import(visitors, sam, tmp_path):
    (path := tmp_path / "orders.csv").write_text(HEADER + "C-1;kim@shop.test;Sent;03/04/2026;\n")
    os.utime(path, (SAVED, SAVED))
    page = await choose(visitors, sam, path)
    await expect(page.get_by_role("alert")).to_contain_text("Row 2: eta '03/04/2026' is ambiguous")
    await page.get_by_label("Date order").select_option("dmy")
    await page.get_by_role("button", name="Check again").click()
    await expect(page.get_by_role("region", name="Orders to add")).to_contain_text("kim@shop.test")
    results = await Axe().run(page, "#content")
    assert results.violations_count == 0, results.generate_report()
    await page.get_by_role("button", name="Import").click()
    await expect(page.get_by_role("status")).to_have_text("The file was imported.")
    assert str((await run_db(Order.objects.get)).eta) == "2026-04-03"
    assert (await run_db(updated_at)).timestamp() == SAVED


async def test_a_large_file_is_checked_in_another_process_while_chats_go_on(
    visitors, sam, api, claude, tmp_path
):
    rows = (f"{n};;sent;;{'x' * 1000}\n" for n in range(MAX_BODY_BYTES // 1000))
    (path := tmp_path / "orders.csv").write_text(HEADER + "".join(rows))
    page = await choose(visitors, sam, path)
    await expect(page.get_by_role("progressbar")).to_be_visible()
    claude.script(Reply("Here."))
    assert api.ask()["answer"] == "Here."
    await expect(page.get_by_role("definition").first).to_have_text("1,048", timeout=3 * PATIENCE * 1000)


async def test_the_page_refuses_a_file_past_the_limit_before_sending_it(visitors, sam, tmp_path):
    with (path := tmp_path / "orders.csv").open("wb") as file:
        file.truncate(uploads.MAX_UPLOAD_BYTES + 1)
    chooser = (await choose(visitors, sam, path)).get_by_label("File", exact=True)
    assert "larger than 50 MB" in await chooser.evaluate("input => input.validationMessage")
