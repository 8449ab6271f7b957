"""A reply's Markdown as safe HTML."""

import re
from functools import cache
from html import unescape
from urllib.parse import quote

import comrak
import nh3
from django.utils.safestring import SafeString

from chat.rendering.links import link, link_bare_addresses, spelled_out
from chat.text import clean_text

# Deeper elements give up their tags and keep their text.
MAX_DEPTH = 32
# A short table row is padded to the header's width, so a small text could ask for millions of cells.
MAX_PADDED_CELLS = 20_000
MAX_COLUMNS = 100

# One tag or one run of text. Sound only for our own output, where text has every "<" and ">" escaped.
TOKEN = re.compile(r"<(/?)(\w+)([^>]*)>|[^<]+")
VOID_TAGS = ("br", "hr")

# comrak cannot switch off raw HTML or link definitions ("[1]: address"), so a noncharacter spoils their
# syntax. An HTML block swallows the Markdown after it; a definition vanishes, and changes finished text.
_SPOILER = "\ufdd0"
_SPOILER_IN_ADDRESS = quote(_SPOILER)
_UNWANTED_SYNTAX = re.compile(r"<(?=[a-zA-Z/!?])(?![\w.+-]+[:@])|\](?=:)")
_DELIMITER_ROW = re.compile(r"^[ \t>|:-]+$", re.MULTILINE)
_BREAKS_ENDING_CODE = re.compile(r"\n(?<!\n\n)\n*+(?=</code></pre>)")
_ATTRIBUTE = re.compile(r'([\w-]+)="([^"]*)"')
_HEADINGS = {f"h{level}" for level in range(1, 7)}

_SANITISER = nh3.Cleaner(
    tags={"p", "h2", "blockquote", "ul", "ol", "li", "pre", "code", "em", "strong", "a", *VOID_TAGS}
    | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={
        "*": {"dir"},
        "a": {"href"},
        "h2": {"class"},
        "ol": {"start"},
        "pre": {"tabindex"},
        "table": {"tabindex"},
        "th": {"align"},
        "td": {"align"},
    },
    set_tag_attribute_values={"a": {"target": "_blank"}},
    link_rel="noopener noreferrer",
    url_schemes={"http", "https"},
)


def render_markdown(text: str) -> SafeString:
    html = _BREAKS_ENDING_CODE.sub("", _parse(clean_text(text)))
    return SafeString(_SANITISER.clean(_adapt(html)))


def last_block_lines(text: str) -> list[tuple[str, int]]:
    """The last block and its last descendants, outermost first, each with the index of its first line."""
    path: list[tuple[str, int]] = []
    depth = 0
    for closing, tag, attributes in TOKEN.findall(_parse(text, positions=True)):
        if closing:
            depth -= 1
        elif tag:
            line = re.search(r'data-sourcepos="(\d+)', attributes)
            path[depth:] = [(tag, int(line[1]) - 1 if line else path[depth - 1][1])]
            depth += not attributes.endswith("/")
    return path


def _parse(text: str, positions: bool = False) -> str:
    rows = _DELIMITER_ROW.findall(text) if "|" in text else ()
    columns = max((row.strip("> \t|").count("|") + 1 for row in rows), default=0)
    tables = columns <= MAX_COLUMNS and columns * text.count("\n") <= MAX_PADDED_CELLS + len(text)
    extensions, options = _options(tables, positions)
    spoiled = _UNWANTED_SYNTAX.sub(lambda match: match[0] + _SPOILER, text)
    html = comrak.render_markdown(spoiled, extensions, None, options)
    return html.replace(_SPOILER, "").replace(_SPOILER_IN_ADDRESS, "")


@cache
def _options(tables: bool, positions: bool) -> tuple[comrak.ExtensionOptions, comrak.RenderOptions]:
    extensions = comrak.ExtensionOptions()
    extensions.table = tables
    extensions.cjk_friendly_emphasis = True
    options = comrak.RenderOptions()
    options.escape = options.hardbreaks = options.compact_html = True
    # With `escape` on, this only stops comrak from blanking addresses that we show as text.
    options.unsafe_ = True
    options.sourcepos = positions
    return extensions, options


def _adapt(html: str) -> str:
    """Fit comrak's HTML to the page: links, images, headings, direction and depth."""
    out: list[str] = []
    open_tags: list[str] = []
    open_links: list[tuple[int, str]] = []
    for token in TOKEN.finditer(html):
        closing, tag, attributes = token.groups()
        if not tag:
            literal = open_links or open_tags[-1:] == ["code"] or "://" not in token[0]
            out.append(token[0] if literal else link_bare_addresses(token[0]))
        elif tag == "img":
            image = dict(_ATTRIBUTE.findall(attributes))
            out.append(spelled_out(image["alt"], unescape(image["src"])))
        elif tag == "a" and closing:
            start, address = open_links.pop()
            out[start:] = [(spelled_out if open_links else link)("".join(out[start:]), address)]
        elif tag == "a":
            open_links.append((len(out), unescape(dict(_ATTRIBUTE.findall(attributes))["href"])))
        elif tag in VOID_TAGS:
            out.append(token[0])
        elif closing:
            open_tags.pop()
            if len(open_tags) < MAX_DEPTH:
                out.append("</h2>" if tag in _HEADINGS else token[0])
        else:
            if len(open_tags) < MAX_DEPTH:
                out.append(_start_tag(tag, attributes, outermost=not open_tags))
            open_tags.append(tag)
    return "".join(out)


def _start_tag(tag: str, attributes: str, outermost: bool) -> str:
    if tag in _HEADINGS:
        # Below the page's h1, an h2 never skips a level. The class keeps the size that was meant.
        tag, attributes = "h2", f' class="{tag}"'
    if tag in ("pre", "table"):
        attributes += ' tabindex="0"'
    if tag == "pre":
        attributes += ' dir="ltr"'
    elif outermost:
        # A browser skips children with their own `dir` when it looks for a list's or table's direction.
        attributes += ' dir="auto"'
    return f"<{tag}{attributes}>"
