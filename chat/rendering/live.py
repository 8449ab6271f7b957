"""Keeps a reply on the page up to date while it streams, at a cost that grows in line with its length."""

from chat.rendering.markdown import render_markdown
from chat.rendering.mirror import Mirror, split_stem
from chat.rendering.unfinished import abridge, is_plain, last_block, ready_length
from chat.text import StreamCleaner

# How far the window may grow before it is shortened; further while only plain words come.
_WINDOW_SLACK = 250
_PLAIN_SLACK = 1000
# Work on more than _FREE_LENGTH characters is paid for by text received. Markdown that keeps changing
# its own beginning is then redrawn ever more rarely, instead of costing the square of its length.
_FREE_LENGTH = 2000
_CREDIT_PER_CHARACTER = 8


class LiveMarkdown:
    """Turns one reply's deltas into htmx partials for the `<div>` with this id, for one watcher.

    Syntax that is half written waits, so the last few characters may show only with the finished reply.
    """

    def __init__(self, dom_id: str) -> None:
        self._mirror = Mirror(dom_id)
        self._clear()

    def reset(self, text: str) -> str:
        self._clear()
        text = self._cleaner.feed(text)
        length = ready_length("", text, in_table=False)
        shown, self._waiting = text[:length], text[length:]
        partial = self._mirror.replace_all(render_markdown(shown))
        self._open_block(shown)
        return partial

    def append(self, delta: str) -> str:
        self._waiting += self._cleaner.feed(delta)
        self._credit += _CREDIT_PER_CHARACTER * len(delta)
        if self._credit < 0:
            return ""
        words = self._waiting.rstrip(" ")
        if self._in_text and len(self._window) < self._window_limit + _PLAIN_SLACK and is_plain(words):
            self._accept(words, self._stem + words)
            return self._mirror.add_text(words)
        partials = self._render_ready_text()
        if len(self._window) > self._window_limit:
            self._shorten_window()
        return partials

    def _clear(self) -> None:
        self._cleaner = StreamCleaner()
        self._waiting = ""
        self._credit = 0
        # The source of the last block on the page. Earlier blocks are finished and forgotten.
        self._block: list[str] = []
        # A short stand-in for that source, and its HTML: what new text adds to it, it adds to the block.
        self._window = self._stem = ""
        self._window_limit = _WINDOW_SLACK
        self._in_text = False

    def _render_ready_text(self) -> str:
        self._charge(len(self._window) + len(self._waiting))
        length = ready_length(self._window, self._waiting, "table" in self._mirror.open_tags)
        if not length:
            return ""
        ready = self._waiting[:length]
        stem, _ = split_stem(render_markdown(self._window + ready))
        addition = stem[len(self._stem) :]
        stays_in_block = stem.startswith(self._stem) and not self._mirror.leaves_block(addition)
        self._accept(ready, stem)
        if not stays_in_block:
            return self._render_whole_block()
        partials = self._mirror.extend(addition)
        self._note_position()
        return partials

    def _render_whole_block(self) -> str:
        """The block has ended or changed shape. This also mends whatever the window got wrong."""
        source = "".join(self._block)
        self._charge(len(source))
        html = render_markdown(source)
        stem, shown = split_stem(html)[0], self._mirror.stem
        if stem.startswith(shown):
            partials = self._mirror.extend(stem[len(shown) :])
        else:
            partials = self._mirror.replace_last_block(html)
        self._open_block(source)
        return partials

    def _accept(self, text: str, stem: str) -> None:
        self._waiting = self._waiting[len(text) :]
        self._block.append(text)
        self._window += text
        self._stem = stem

    def _open_block(self, source: str) -> None:
        self._window, self._stem = last_block(source), self._mirror.stem
        self._block = [self._window]
        self._window_limit = 2 * _WINDOW_SLACK
        self._note_position()

    def _note_position(self) -> None:
        tags = self._mirror.open_tags
        self._in_text = tags[-1:] in (["p"], ["li"]) or tags[-2:] == ["pre", "code"]

    def _shorten_window(self) -> None:
        window = abridge(self._window)
        stem, open_tags = split_stem(render_markdown(window))
        if open_tags == self._mirror.open_tags:
            self._window, self._stem = window, stem
        self._window_limit = 2 * len(self._window) + _WINDOW_SLACK

    def _charge(self, length: int) -> None:
        if length > _FREE_LENGTH:
            self._credit -= length
