"""The server's copy of the last block on the page, and the htmx partials that change it.

A "stem" is HTML without its final closing tags. As a reply grows, its stem nearly always just gets longer.
"""

from dataclasses import dataclass

from chat.rendering.markdown import TOKEN, VOID_TAGS


def split_stem(html: str) -> tuple[str, list[str]]:
    """The stem, and the tags that it leaves open, outermost first."""
    end, tags = len(html), []
    while html.endswith(">", 0, end) and html.startswith("</", start := html.rfind("<", 0, end)):
        tags.append(html[start + 2 : end - 1])
        end = start
    return html[:end], tags


@dataclass(slots=True)
class _OpenElement:
    tag: str
    content_start: int
    # Each append makes a text node of its own, where a reload has one for the whole run.
    fragmented: bool = False


class Mirror:
    def __init__(self, dom_id: str) -> None:
        self._dom_id = dom_id
        self._tokens: list[str] = []
        self._open: list[_OpenElement] = []

    @property
    def stem(self) -> str:
        return "".join(self._tokens)

    @property
    def open_tags(self) -> list[str]:
        return [element.tag for element in self._open]

    def replace_all(self, html: str) -> str:
        self._load(html)
        return self._partial(0, "innerMorph", html)

    def replace_last_block(self, html: str) -> str:
        self._load(html)
        return self._partial(1, "outerMorph", html)

    def add_text(self, escaped_text: str) -> str:
        self._tokens.append(escaped_text)
        self._open[-1].fragmented = True
        return self._partial(len(self._open), "beforeend", escaped_text)

    def leaves_block(self, addition: str) -> bool:
        """Whether this continuation of the stem starts another outermost block."""
        depth = len(self._open)
        for closing, tag, _ in TOKEN.findall(addition):
            if depth == 0:
                return True
            if tag and tag not in VOID_TAGS:
                depth += -1 if closing else 1
        return False

    def extend(self, addition: str) -> str:
        """Continue the stem: one partial for each element on the page that gains content."""
        if self._open and addition[:1] not in "<" and not self._tokens[-1].endswith(">"):
            self._open[-1].fragmented = True
        partials = new = ""
        depth = len(self._open)
        for token in TOKEN.finditer(addition):
            if token[1] and len(self._open) == depth:
                partials += self._finish(new)
                new, depth = "", depth - 1
            else:
                new += token[0]
            self._record(token[0], token[1], token[2])
        new += "".join(f"</{element.tag}>" for element in reversed(self._open[depth:]))
        return partials + (self._partial(depth, "beforeend", new) if new else "")

    def _finish(self, new: str) -> str:
        element, depth = self._open[-1], len(self._open)
        if element.fragmented:
            # Join the text nodes now. Left to the reply's final morph, that would drop a selection.
            return self._partial(depth, "innerMorph", "".join(self._tokens[element.content_start :]))
        return self._partial(depth, "beforeend", new) if new else ""

    def _load(self, html: str) -> None:
        self._tokens, self._open = [], []
        for token in TOKEN.finditer(split_stem(html)[0]):
            self._record(token[0], token[1], token[2])

    def _record(self, token: str, closing: str | None, tag: str | None) -> None:
        if not self._open:
            self._tokens.clear()
        self._tokens.append(token)
        if closing:
            self._open.pop()
        elif tag and tag not in VOID_TAGS:
            self._open.append(_OpenElement(tag, len(self._tokens)))

    def _partial(self, depth: int, swap: str, html: str) -> str:
        # htmx finds every target before it swaps, so "last child" means as of the previous frame.
        target = f"#{self._dom_id}{'>:last-child' * depth}"
        # One line, whatever a transport makes of line breaks.
        html = html.replace("\n", "&#10;")
        return f'<hx-partial hx-target="{target}" hx-swap="{swap}">{html}</hx-partial>'
