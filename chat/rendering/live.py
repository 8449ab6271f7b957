"""Keeps a reply on the page up to date while it streams."""

from chat.rendering.markdown import render_markdown


class LiveMarkdown:
    def __init__(self, dom_id: str) -> None:
        self._dom_id = dom_id
        self._text = ""

    def append(self, delta: str) -> str:
        return self.reset(self._text + delta) if delta else ""

    def reset(self, text: str) -> str:
        self._text = text
        html = render_markdown(text)
        return f'<hx-partial hx-target="#{self._dom_id}" hx-swap="innerMorph">{html}</hx-partial>'
