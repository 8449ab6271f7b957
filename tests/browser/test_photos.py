import asyncio

from playwright.async_api import expect

from chat.background import run_db
from chat.models import Photo
from tests.photos.pictures import SVG, from_a_phone, images_sent, plain
from tests.support.browsing import ask, log, until

TRANSFER = """([name, bytes]) => {
  const transfer = new DataTransfer();
  transfer.items.add(new File([new Uint8Array(bytes)], name, { type: "image/jpeg" }));
  return transfer;
}"""
PASTE = """(box, clipboardData) =>
  box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }))"""


def file(name="parcel.jpg", data=None):
    return {"name": name, "mimeType": "image/jpeg", "buffer": data or plain()}


async def choose(page, *files):
    await page.locator("#photo-files").set_input_files(list(files))


def previews(page):
    return page.locator("#tray img")


async def hold_uploads(page):
    held = asyncio.Queue()
    await page.route("**/api/photos/", held.put)
    return held


async def test_a_heic_photo_is_attached_and_sent_alone_by_keyboard_and_survives_a_reload(page, claude):
    async with page.expect_file_chooser() as chooser:
        await page.get_by_role("button", name="Attach photos").press("Enter")
    await (await chooser.value).set_files(file("IMG_1.HEIC", from_a_phone("HEIF")))
    await expect(previews(page)).to_have_js_property("naturalHeight", 400)
    await page.get_by_role("textbox", name="Message").press("Enter")
    await expect(log(page).get_by_role("link", name="Attached photo")).to_be_visible()
    await expect(page.locator("#tray")).to_be_hidden()
    await until(lambda: claude.calls)
    assert len(images_sent(claude.calls[0])) == 1
    await page.reload()
    await expect(log(page).get_by_alt_text("Attached photo")).to_have_js_property("naturalHeight", 400)
    await expect(page.locator("#tray")).to_be_hidden()


async def test_photos_are_pasted_and_dropped_and_wait_through_a_reload(page):
    transfer = await page.evaluate_handle(TRANSFER, ["parcel.jpg", list(plain())])
    await page.get_by_role("textbox", name="Message").evaluate(PASTE, transfer)
    await page.dispatch_event("#chat", "drop", {"dataTransfer": transfer})
    await expect(previews(page)).to_have_count(2)
    await page.reload()
    await expect(previews(page)).to_have_count(2)


async def test_text_copied_from_an_office_program_is_pasted_as_text(page):
    transfer = await page.evaluate_handle(TRANSFER, ["image.png", list(plain())])
    await transfer.evaluate("t => ['text/plain', 'text/html'].forEach(type => t.setData(type, 'A-1042'))")
    assert await page.get_by_role("textbox", name="Message").evaluate(PASTE, transfer)
    await expect(page.locator("#tray")).to_be_hidden()


async def test_a_removed_photo_is_deleted_and_the_focus_stays_in_the_composer(page):
    await choose(page, file("one.jpg"), file("two.jpg"))
    await expect(previews(page)).to_have_count(2)
    async with page.expect_response(lambda response: response.request.method == "DELETE"):
        await page.get_by_role("button", name="Remove photo one.jpg").press("Enter")
    await expect(previews(page)).to_have_count(1)
    await expect(page.locator("#attach")).to_be_focused()
    assert await run_db(Photo.objects.count) == 1


async def test_an_unusable_file_is_named_as_text_and_the_others_stay(page, visitors):
    visitors.expected.append("415")
    await choose(page, file("<b>logo.svg", SVG), file())
    await expect(page.locator("#refusal")).to_contain_text("<b>logo.svg: We cannot read this file")
    await expect(previews(page)).to_have_count(1)
    await expect(page.locator("#tray li")).to_have_count(1)


async def test_too_many_and_too_large_photos_are_not_uploaded(page):
    await page.locator("#tray").evaluate("tray => (tray.dataset.maxBytes = 2000)")
    await choose(page, file("huge.jpg", bytes(2001)), *[file()] * 6)
    await expect(page.locator("#refusal")).to_contain_text("huge.jpg: This photo is too large")
    await expect(page.locator("#refusal")).to_contain_text("Too many photos")
    await expect(previews(page)).to_have_count(5)
    assert await run_db(Photo.objects.count) == 5


async def test_a_message_waits_for_its_upload(page, claude):
    held = await hold_uploads(page)
    await choose(page, file())
    await expect(page.get_by_role("progressbar", name="Uploading photo")).to_be_visible()
    await ask(page, "It came like this")
    await (await held.get()).continue_()
    await until(lambda: claude.calls)
    assert len(images_sent(claude.calls[0])) == 1


async def test_a_message_whose_upload_fails_stays_a_draft(page, visitors, claude):
    visitors.expected.append("ERR_FAILED")
    held = await hold_uploads(page)
    await choose(page, file())
    await ask(page, "It came like this")
    await (await held.get()).abort()
    await expect(page.locator("#refusal")).to_contain_text("parcel.jpg: The photo could not be uploaded")
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("It came like this")
    assert claude.calls == []


async def test_a_refused_message_gets_its_photos_back(page, monkeypatch):
    await choose(page, file(), file())
    await expect(previews(page)).to_have_count(2)
    monkeypatch.setattr("chat.photos.limits.MAX_PER_MESSAGE", 1)
    await ask(page, "It came like this")
    await expect(page.locator("#refusal")).to_contain_text("Too many photos")
    await expect(previews(page)).to_have_count(2)
