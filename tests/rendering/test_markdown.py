import pytest

from chat.rendering.markdown import MAX_DEPTH, render_markdown
from tests.rendering.page import assert_safe, parse


def rendered(text):
    return parse(render_markdown(text))


@pytest.mark.parametrize(
    "text",
    [
        "$19.99 and $4.50",
        "~2 days (~48 h), or 1~2 or 3~4",
        "A_1_B",
        "List<String>",
        "<script>alert(1)</script>",
        '<div hx-get="/x" data-hx-get="/x" id="a" style="color:red">a</div>',
        "</hx-partial><img src=x onerror=alert(1)>",
        "<!-- note -->",
        "<?php",
        "[Note]: fragile",
    ],
)
def test_text_reads_as_typed(text):
    [paragraph] = rendered(text).children
    assert (paragraph.tag, paragraph.children) == ("p", [text])


def test_markdown_after_raw_html_still_works():
    assert rendered("<script>\n**a**\n\n- b").find("strong")[0].text == "a"


def test_html_in_code_is_shown_exactly():
    codes = rendered("`<b>[a]:`\n\n```html\n<div>&amp;\n```").find("code")
    assert [code.text for code in codes] == ["<b>[a]:", "<div>&amp;"]


def test_a_single_line_break_stays():
    assert render_markdown("a\r\nb") == '<p dir="auto">a<br>b</p>'


def test_bold_works_beside_cjk_punctuation():
    assert rendered("订单**已发货。**请稍等").find("strong")[0].text == "已发货。"


@pytest.mark.parametrize(
    "address",
    [
        "https://shop.test",
        "http://help.shop.test:8000/a?b=1&c=2#d",
        "HTTPS://Carrier.Test/track",
        "https://a.b.cdn.test/",
        "https://магазин.test/",
    ],
)
def test_links_to_trusted_hosts_are_live(address):
    [link] = rendered(f"[here]({address})").find("a")
    assert link.text == "here"
    assert (link.attributes["rel"], link.attributes["target"]) == ("noopener noreferrer", "_blank")


@pytest.mark.parametrize(
    "address",
    [
        "https://other.test/",
        "https://shop.test.other.test/",
        "https://evilshop.test/",
        "https://sub.carrier.test/",
        "https://evilcdn.test/",
        "https://shop.test@other.test/",
        "https://shop.test:1@other.test/",
        "https://other.test\\a@shop.test/",
        "https://other.test\\a.cdn.test/",
        "https://other.test%2F.cdn.test/",
        "https://other.test#.cdn.test/",
        "https:other.test",
        "//other.test/",
        "/\\other.test",
        "ftp://shop.test/",
        "javascript:alert(1)",
        "javascript://shop.test/%0Aalert(1)",
        "data:text/html,a",
    ],
)
def test_other_links_show_their_label_and_address(address):
    root = rendered(f"[here]({address})")
    assert root.text == f"here ({address.replace(chr(92), '%5C')})"
    assert not root.find("a") + rendered(f"see {address}").find("a")


@pytest.mark.parametrize("text", ["See (https://shop.test/a?b&c).", "见https://shop.test/a?b&c。谢谢"])
def test_a_bare_address_is_linked_without_the_punctuation_after_it(text):
    root = rendered(text)
    assert [link.attributes["href"] for link in root.find("a")] == ["https://shop.test/a?b&c"]
    assert root.text == text


def test_an_address_in_code_is_not_linked():
    assert not rendered("`https://shop.test/`").find("a")


@pytest.mark.parametrize("address", ["https://other.test/a", "ann@other.test"])
def test_an_address_that_is_its_own_label_shows_once(address):
    assert rendered(f"<{address}>").text == address


def test_an_image_shows_as_text_even_from_the_shop():
    [paragraph] = rendered("![a <mug>](https://shop.test/mug.png)").children
    assert paragraph.children == ["a <mug> (https://shop.test/mug.png)"]


def test_headings_never_skip_a_level_below_the_pages_own():
    headings = rendered("# a\n#### b").children
    assert [(h.tag, h.attributes["class"]) for h in headings] == [("h2", "h1"), ("h2", "h4")]


def test_only_outermost_blocks_choose_a_direction():
    root = rendered("a\n\n- b\n\n> c\n\n|d|\n|-|")
    assert [element for element in root.find() if element.attributes.get("dir") == "auto"] == root.children


def test_tables_and_code_take_focus_and_align_without_styles():
    table, code = rendered("|a|\n|-:|\n|1|\n\n```\nb\n```").children
    assert table.attributes["tabindex"] == code.attributes["tabindex"] == "0"
    assert table.find("td")[0].attributes == {"align": "right"}


@pytest.mark.parametrize(
    "text", [">" * 5000 + "deep", "*a " * 2000 + "deep" + " b*" * 2000], ids=["quote", "em"]
)
def test_deep_nesting_is_flattened_and_keeps_its_text(text):
    root = rendered(text)
    assert len(root.find()) == MAX_DEPTH
    assert "deep" in root.text
    assert_safe(root)


@pytest.mark.parametrize(("columns", "rows"), [(90, 1000), (500, 1)])
def test_a_table_too_wide_or_of_mostly_missing_cells_stays_text(columns, rows):
    text = "|a" * columns + "\n" + "|-" * columns + "\n" + "b\n" * rows
    assert [block.tag for block in rendered(text).children] == ["p"]
