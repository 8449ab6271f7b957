from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.xml.constants import SHARED_STRINGS

from chat.models import Order

HEADER = ["order_id", "email", "status", "placed_at", "total", "tracking_number"]
ROW = [1042, "kim@shop.test", "shipped", datetime.fromisoformat("2026-03-04 09:30"), 1.234, 357962501027]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(**sheets):
    book, saved = Workbook(write_only=True), BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def altered(changes):
    saved = BytesIO()
    with (
        ZipFile(BytesIO(workbook(orders=[HEADER, ROW]))) as source,
        ZipFile(saved, "w", ZIP_DEFLATED) as target,
    ):
        parts = {part: source.read(part) for part in source.namelist()}
        for part in parts | changes:
            target.writestr(part, changes.get(part, bytes)(parts.get(part, b"")))
    return saved.getvalue()


def test_typed_cells_are_never_ambiguous(load):
    load(workbook(notes=[["Read me"]], orders=[["March"], [], HEADER, ROW]))
    stored = Order.objects.values_list("number", "placed_at", "total", "shipments__tracking_number").get()
    assert stored == ("1042", datetime(2026, 3, 4, 9, 30, tzinfo=UTC), Decimal("1.234"), "357962501027")


def test_a_number_keeps_the_zeros_that_its_format_shows(load):
    book, saved = Workbook(), BytesIO()
    book.active.append(HEADER)
    book.active.append(ROW)
    book.active["A2"].number_format = "000000"
    book.save(saved)
    load(saved.getvalue())
    assert Order.objects.get().number == "001042"


def test_shared_strings_rich_text_formulas_and_prefixes_are_read_as_they_show(load):
    strings = (
        "<sst><si><t>order_id</t></si><si><t/></si><si><t>item</t></si>"
        "<si><r><t>Tea</t></r>\n<r><t>pot_x000D_ 大</t></r><rPh><t>ダイ</t></rPh></si></sst>"
    )
    sheet = (
        '<x:worksheet xmlns:x="x">'
        '<x:row><x:c t="s"><x:v>0</x:v></x:c><x:c/><x:c t="s"><x:v>2</x:v></x:c></x:row>'
        '<x:row><x:c><x:f>1000+42</x:f><x:v>1042</x:v></x:c><x:c r="C2" t="s"><x:v>3</x:v></x:c></x:row>'
        "</x:worksheet>"
    )
    load(workbook(orders=[HEADER, ROW]))
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'.encode()
    changes = {
        SHEET: lambda _: sheet,
        "xl/sharedStrings.xml": lambda _: strings,
        "[Content_Types].xml": lambda xml: xml.replace(b"</Types>", listed),
    }
    load(altered(changes))
    assert Order.objects.get().items.get().name == "Teapot 大"


def test_a_row_without_end_is_refused(refusal):
    endless = altered({SHEET: lambda xml: xml.replace(b"shipped", b"x" * 3_000_000)})
    assert "a row takes more than" in refusal(endless)


def test_two_sheets_of_orders_need_a_choice(load, refusal):
    content = workbook(march=[HEADER, ROW], april=[HEADER, [7, *ROW[1:]]])
    assert "--sheet" in refusal(content)
    load(content, "--sheet", "april")
    assert Order.objects.get().number == "7"


def test_a_number_that_the_spreadsheet_rounded_is_refused_by_its_row(refusal):
    message = refusal(workbook(orders=[["March"], HEADER, [*ROW[:-1], 9.4001e21]]))
    assert "Row 3: tracking_number" in message


@pytest.mark.parametrize("part", [SHEET, "xl/styles.xml"])
def test_a_zip_bomb_is_refused_before_it_is_unpacked(refusal, monkeypatch, part):
    bomb = altered({part: lambda xml: xml + b" " * 11_000_000})
    monkeypatch.setattr("chat.orders.importing.xlsx.Book", None)
    assert "unpacks to too much" in refusal(bomb)


def test_xml_entities_are_not_expanded(refusal):
    content = altered({SHEET: lambda xml: b'<!DOCTYPE w [<!ENTITY a "ped">]>' + xml.replace(b"ped", b"&a;")})
    assert "not a readable xlsx" in refusal(content)


def test_a_damaged_or_old_workbook_is_named_as_such(refusal):
    assert "not a readable xlsx" in refusal(workbook(orders=[HEADER, ROW])[:500])
    assert "old xls" in refusal(b"\xd0\xcf\x11\xe0 and so on")
