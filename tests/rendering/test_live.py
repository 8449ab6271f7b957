from itertools import cycle

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chat.rendering import live
from chat.rendering.markdown import render_markdown
from tests.rendering.page import Page, assert_safe, parse, pieces
from tests.rendering.samples import LONG_BLOCKS, REPLY, long_reply

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

WORDS = [
    *["Your", "order", "has shipped.", "A_1_B", "$19.99", "~2", "5 * 3", "R&D", "&amp;", "List<String>"],
    *[
        "**blue mug**",
        "*soon*",
        "_now_",
        "***both***",
        "`a*b`",
        "\\*",
        "[1]",
        "Thanks!",
        '"it\'s"',
        "1\xa0kg",
    ],
    *["[track](https://carrier.test/a_b)", "[x](https://other.test)", "![m](https://shop.test/m.png)"],
    *["https://shop.test/a?b=1&c", "<https://shop.test>", "订单**已发货。**请", "שלום", "📦", "2027."],
    "and a rather longer run of ordinary words, which makes the line long enough to be abridged",
]
lines = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(" ".join)


def blocks_of(templates, start="", end=""):
    line = st.builds(str.format, st.sampled_from(templates), lines)
    return st.lists(line, min_size=1, max_size=6).map(lambda body: start + "\n".join(body) + end)


blocks = st.one_of(
    blocks_of(["{}"]),
    blocks_of(["## {}", "{}\n---", "***"]),
    blocks_of(["- {}", "  - {}", "\n- {}", "  {}"], start="* first\n"),
    blocks_of(["1. {}", "   - {}", "\n10. {}", "\n   {}", "   ```\n   {}\n   ```"], start="1. first\n"),
    blocks_of(["> {}", ">", "> - {}"]),
    blocks_of(["| {} | 1 |", "| {} |"], start="| a | b |\n|---|--:|\n"),
    blocks_of(["{} | 1"], start="a | b\n--- | ---\n"),
    blocks_of(["{}", "    {}", "", "# {}"], start="```py\n", end="\n```"),
)
replies = st.lists(
    st.tuples(blocks, st.sampled_from(["\n\n", "\n", "\r\n\r\n"])).map("".join), max_size=5
).map("".join)
SCRAPS = [
    *"<>&*_`[]()|\\!#-=:\"' \n\t\r\x00a1",
    *["<script>", "<img src=x>", "</hx-partial>", '<p hx-get="/">', "&lt;", "&#13;", "```", "\n\n", "\n- "],
    *["](javascript:a)", "](https://shop.test/", "![", "https://shop.test", "@other.test", "\n|-|-|\n"],
]
scraps = st.lists(st.sampled_from(SCRAPS), max_size=50).map("".join)
sizes = st.lists(st.integers(1, 40), min_size=1, max_size=5)
# A last paragraph, after which nothing is left waiting.
END = "\n\nBye."


def split(text, sizes):
    for size in cycle(sizes):
        if not text:
            return
        yield text[:size]
        text = text[size:]


@seeded
@given(replies, sizes)
def test_the_page_ends_equal_to_a_reload_however_the_reply_is_split(reply, sizes):
    page = Page()
    for delta in split(reply + END, sizes):
        page.append(delta)
    assert page.root == parse(render_markdown(reply + END))


@seeded
@given(replies, sizes, st.integers(0, 600))
def test_a_watcher_catches_up_from_any_point_whatever_the_page_held(reply, sizes, offset):
    page = Page()
    page.append("- stale **text** and `more")
    page.apply(page.live.reset(reply[:offset]))
    for delta in split(reply[offset:] + END, sizes):
        page.append(delta)
    assert page.root == parse(render_markdown(reply + END))


@seeded
@given(scraps, sizes)
def test_nothing_unsafe_appears_at_any_step(text, sizes):
    page = Page()
    for delta in split(text + END, sizes):
        page.append(delta)
        assert_safe(page.root)
    assert_safe(parse(render_markdown(text)))


@pytest.mark.parametrize("size", [1, 5, 12])
def test_half_written_syntax_never_shows_and_shown_text_never_changes(size):
    page, final = Page(), parse(render_markdown(REPLY)).text
    for delta in pieces(REPLY, size):
        assert "outerMorph" not in page.append(delta)
        assert final.startswith(page.root.text)
    assert page.root.text == final


def test_plain_words_are_appended_at_once_without_rendering(monkeypatch):
    page = Page()
    page.append("Your")
    monkeypatch.delattr(live, "render_markdown")
    assert page.append(" mug is on") == (
        '<hx-partial hx-target="#reply>:last-child" hx-swap="beforeend"> mug is on</hx-partial>'
    )
    assert page.append("") == page.append(" ") == ""


def test_a_lone_bracket_holds_text_back_only_for_a_while():
    page = Page()
    for delta in pieces("Sizes [small" + " and so on" * 40, 12):
        page.append(delta)
    assert page.root.text.endswith("and so on" + " and so on" * 39)


def test_finished_blocks_are_not_sent_again_when_a_list_changes_shape():
    page = Page()
    page.append("Finished.\n\n- one")
    assert "Finished" not in page.append("\n\n- two")
    assert [item.elements[0].tag for item in page.root.find("li")] == ["p", "p"]


def stream_cost(text, monkeypatch):
    """The page, the bytes sent and the characters rendered."""
    rendered = []
    monkeypatch.setattr(
        live, "render_markdown", lambda text: rendered.append(len(text)) or render_markdown(text)
    )
    page = Page()
    sent = sum(len(page.append(delta).encode()) for delta in pieces(text, 12))
    return page, sent, sum(rendered)


@pytest.mark.parametrize("shape", LONG_BLOCKS)
def test_ten_times_the_text_costs_about_ten_times_as_much(shape, monkeypatch):
    short, long = (long_reply(*LONG_BLOCKS[shape], tokens) + "\n" for tokens in (1000, 10_000))
    _, short_sent, short_rendered = stream_cost(short, monkeypatch)
    page, sent, rendered = stream_cost(long, monkeypatch)
    assert sent < 11 * short_sent
    assert rendered < 12 * short_rendered
    assert page.root == parse(render_markdown(long))


def test_markdown_that_keeps_changing_its_beginning_is_not_quadratic(monkeypatch):
    short, long = ("Hi " + "*one\ntwo* three " * count for count in (250, 2500))
    _, short_sent, short_rendered = stream_cost(short, monkeypatch)
    _, sent, rendered = stream_cost(long, monkeypatch)
    assert sent < 11 * short_sent
    assert rendered < 12 * short_rendered
