"""A small DOM that applies partials as htmx does. The browser test checks the same frames for real."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlsplit

from chat.rendering.live import LiveMarkdown

SAFE_TAGS = set("p h2 blockquote ul ol li pre code em strong a br hr table thead tbody tr th td".split())  # noqa: SIM905
SAFE_ATTRIBUTES = {"dir", "class", "start", "tabindex", "align", "href", "rel", "target"}


@dataclass
class Element:
    tag: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def add(self, *nodes):
        for node in nodes:
            if isinstance(node, str) and self.children and isinstance(self.children[-1], str):
                self.children[-1] += node
            else:
                self.children.append(node)

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    @property
    def elements(self):
        return [child for child in self.children if isinstance(child, Element)]

    def find(self, tag=None):
        inside = [found for child in self.elements for found in (child, *child.find())]
        return [element for element in inside if tag in (None, element.tag)]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.path = [Element("div")]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.path[-1].add(element)
        if tag not in ("br", "hr"):
            self.path.append(element)

    def handle_endtag(self, tag):
        assert self.path.pop().tag == tag

    def handle_data(self, data):
        self.path[-1].add(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    parser.close()
    [root] = parser.path
    return root


def assert_safe(root):
    for element in root.find():
        assert element.tag in SAFE_TAGS
        assert set(element.attributes) <= SAFE_ATTRIBUTES
        if element.tag == "a":
            assert urlsplit(element.attributes["href"]).hostname.endswith(("shop.test", "carrier.test"))


class Page:
    def __init__(self):
        self.root = Element("div")
        self.live = LiveMarkdown("reply")

    def append(self, delta):
        return self.apply(self.live.append(delta))

    def apply(self, frame):
        partials = parse(frame).children
        for partial, path in [(partial, self._path_to(partial)) for partial in partials]:
            match partial.attributes["hx-swap"]:
                case "beforeend":
                    path[-1].add(*partial.children)
                case "innerMorph":
                    path[-1].children = partial.children
                case swap:
                    assert swap == "outerMorph"
                    path[-2].children[-1:] = partial.children
        return frame

    def _path_to(self, partial):
        assert partial.tag == "hx-partial"
        root, *steps = partial.attributes["hx-target"].split(">")
        assert root == "#reply"
        path = [self.root]
        for step in steps:
            assert step == ":last-child"
            path.append(path[-1].elements[-1])
        return path


def pieces(text, size):
    return re.findall(f"(?s).{{1,{size}}}", text)
