"""Files as people save them give the same orders as a clean one, or a message that names the cause."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from chat.models import Order, OrderItem
from chat.orders.importing import table

HEADER = "order_id,email,status,eta,currency,item,quantity,unit_price\n"
FIRST = "A-1,kim@shop.test,shipped,2026-03-04,EUR,Café table,1,1249.50\n"
SECOND = "A-2,lee@shop.test,cancelled,2026-03-25,EUR,Mug,2,8.25\n"
CLEAN = HEADER + FIRST + SECOND


def one(column, cell):
    return f'order_id,email,status,item,{column}\n1,kim@shop.test,shipped,Mug,"{cell}"\n'


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1249.50", "1.249,50 €").replace("8.25", "8,25 €"),
        'Orders, "March\n\n' + HEADER + FIRST + ",,,\n \n" + HEADER + SECOND + "Total,,,,,,3,1257.75\n",
        CLEAN.replace(HEADER, HEADER.upper().replace("_", " ")).replace("kim@", "KIM@").replace("EUR", "eur"),
        CLEAN.replace("2026-03-04", "04/03/2026").replace("2026-03-25", "25/03/2026"),
        CLEAN.replace("2026-03-04", "3/4/26").replace("2026-03-25", "3/25/26"),
        CLEAN.replace("Café table", "Cafe\u0301\u00a0table\0").replace("A-1", "#a-1"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_orders(load, saved):
    load(CLEAN)
    assert "0 created, 0 updated, 2 unchanged" in load(saved)
    Order.objects.all().delete()
    load(saved)
    assert "0 created, 0 updated, 2 unchanged" in load(CLEAN)


@pytest.mark.parametrize(
    "cell",
    ["2026/3/14", "14.03.2026", "14-Mar-26", "Sat, March 14th, 2026", "14. März 2026", "46095", "20260314"],
)
def test_date_spellings(load, cell):
    load(one("eta", cell))
    assert Order.objects.get().eta == date(2026, 3, 14)


@pytest.mark.parametrize(
    "cell", ["2026-03-14 09:30:00 -0400", "2026-03-14T13:30Z", "3/14/2026 2:30 PM", "46095.6041666667"]
)
def test_a_time_is_in_its_own_zone_or_else_the_shops(load, settings, cell):
    settings.TIME_ZONE = "Europe/Berlin"
    load(one("placed_at", cell))
    assert Order.objects.get().placed_at == datetime(2026, 3, 14, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cell", "price", "currency"),
    [
        ("$1,234.50", "1234.5", ""),
        ("1\u202f234,5 €", "1234.5", "EUR"),
        ("CHF 1'234.50", "1234.5", "CHF"),
        ("1,23,456.00", "123456", ""),
        ("-£5", "-5", "GBP"),
        ("0.125", "0.125", ""),
        ("0", "0", ""),
        ("1.45e+01", "14.5", ""),
    ],
)
def test_amount_spellings(load, cell, price, currency):
    load(one("unit_price", cell))
    assert OrderItem.objects.values_list("unit_price", "order__currency").get() == (Decimal(price), currency)


@pytest.mark.parametrize(
    ("word", "status"), [("Canceled", "cancelled"), ("wc-on-hold", "on_hold"), ("In Transit", "shipped")]
)
def test_the_shops_status_is_kept_beside_ours(load, word, status):
    load(f"order_id,email,status\n1,,{word}\n")
    assert Order.objects.values_list("status", "source_status").get() == (status, word.lower())


@pytest.mark.parametrize(
    ("content", "row", "option", "field", "value"),
    [
        (one("eta", "03/04/2026"), 2, "--date-order dmy", "eta", date(2026, 4, 3)),
        (one("eta", "03/04/2026"), 2, "--date-order mdy", "eta", date(2026, 3, 4)),
        (one("total", "1.234"), 2, "--decimal comma", "total", 1234),
        (one("total", "1.234"), 2, "--decimal point", "total", Decimal("1.234")),
        ((HEADER + FIRST).encode("cp1252"), 2, "--encoding cp1252", "items__name", "Café table"),
        ((HEADER + FIRST).encode("utf-16"), 1, "--encoding utf-16", "items__name", "Café table"),
        (HEADER + FIRST + "a-1,lee@shop.test\n", 3, "--keep email=first", "email", "kim@shop.test"),
        (HEADER + FIRST + "a-1,lee@shop.test\n", 3, "--keep email=last", "email", "lee@shop.test"),
        (HEADER + FIRST + "A-1,,pending\n", 3, "--keep status=last", "source_status", "pending"),
    ],
)
def test_an_ambiguity_names_the_row_and_the_option_that_settles_it(
    load, refusal, content, row, option, field, value
):
    message = refusal(content)
    assert f"Row {row}:" in message
    assert option in message
    load(content, *option.split())
    assert Order.objects.values_list(field, flat=True).get() == value


@pytest.mark.parametrize("mark", [",", ".", " ", "\u202f", "'"])
def test_thousands_marks_make_no_second_order_or_shipment(load, mark):
    content = "order_id,email,status,tracking_number\n{},,shipped,{}\n"
    load(content.format(1071, 357962501027))
    grouped = (f'"{number:,}"'.replace(",", mark) for number in (1071, 357962501027))
    assert "0 created, 0 updated, 1 unchanged" in load(content.format(*grouped))


def test_a_product_may_be_called_total(load):
    load("item,order_id,email,status\nMug,1,,new\nTotal,1,,\n")
    assert OrderItem.objects.count() == 2


def test_a_file_with_too_many_orders_is_refused(refusal, monkeypatch):
    monkeypatch.setattr("chat.orders.importing.assemble.MAX_ORDERS", 1)
    assert "more than 1 orders" in refusal(CLEAN)


def test_a_file_that_mixes_date_orders_settles_nothing(refusal):
    rows = "1,,new,25/03/2026\n2,,new,03/25/2026\n3,,new,03/04/2026\n"
    assert "Row 4: eta '03/04/2026' is ambiguous" in refusal("order_id,email,status,eta\n" + rows)


def test_a_cell_that_contradicts_the_option_is_refused(refusal):
    assert "does not fit --date-order mdy" in refusal(one("eta", "25/03/2026"), "--date-order", "mdy")


def test_an_unknown_status_is_never_guessed(load, refusal):
    content = "order_id,email,status\n1,,Partially refunded\n"
    assert "--status" in refusal(content)
    load(content, "--status", "partially_refunded=delivered")
    assert Order.objects.get().status == "delivered"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "No header"),
        (HEADER, "no orders"),
        ("order_id,email,Email,status\n", "email twice"),
        (CLEAN + ",kim@shop.test,shipped\n", "Row 4: order_id is blank"),
        (CLEAN + "A-3,kim at shop,shipped\n", "Row 4: email"),
        (CLEAN + "A-3,,\n", "Row 4: order A-3 is not stored yet"),
        (CLEAN + 'A-3,,shipped,,,"Mug\n' + SECOND, "Row 4: a quote"),
        (CLEAN + "A-3,,shipped,,,Mug,1,8,25\n", "Row 4: 9 cells"),
        (CLEAN + "A-3,,shipped,,,Mug, large,1,\n", "Row 4: 9 cells"),
        (CLEAN + "A-3,,shipped,,,Mu", "Row 4: the file stops"),
        (CLEAN + "A-3,,shipped,,,,1,8.25\n", "Row 4: item is blank"),
        (CLEAN + "A-3,,shipped,,USD,Mug,1,€8\n", "is in €"),
        (CLEAN + "A-3,,shipped,,EUR,Mug,1,$8\n", "is in $"),
        (one("tracking_number", "3,57963E+11"), "rounded by a spreadsheet"),
        (one("carrier", "#N/A"), "spreadsheet error"),
        (one("carrier", "x" * 101), "longer than 100"),
        (one("notes", "x" * 200_000), "too long"),
        (one("eta", "2026-02-30"), "not a date"),
        (one("quantity", "1.5"), "whole number"),
        (one("quantity", "-1"), "whole number"),
        (one("total", "1e99"), "too large"),
        (one("total", "about 12"), "not a number"),
        (one("currency", "$"), "one currency"),
    ],
    ids=lambda value: repr(value[-25:]),
)
def test_a_bad_file_is_refused_whole(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_BYTES", "larger"), ("MAX_ROWS", "lines"), ("MAX_LINE_LENGTH", "longer")]
)
def test_a_file_past_a_limit_is_refused(refusal, monkeypatch, limit, cause):
    monkeypatch.setattr(table, limit, 2)
    assert cause in refusal(CLEAN)
