"""Cuts an article's Markdown into passages that make sense alone."""

import re
import textwrap
from collections.abc import Iterator

MAX_LENGTH = 1000
MAX_HEADING_LENGTH = 150

HEADING = re.compile(r"(#{1,6})[ \t]+(\S.*)")
_TABLE_HEAD = re.compile(r".{1,250}\n(?=.*\|)[ |:-]{3,250}\n")


def cut(markdown: str) -> Iterator[tuple[str, str]]:
    """Each passage, after the Markdown of the headings that it stands under."""
    for headings, section in _sections(markdown):
        passage = ""
        for block in re.split(r"\n\s*\n", section.strip()):
            for piece in _pieces(block):
                if passage and len(passage) + len(piece) > MAX_LENGTH:
                    yield headings, passage.strip()
                    passage = ""
                passage += piece + "\n\n"
        if passage:
            yield headings, passage.strip()


def _sections(markdown: str) -> Iterator[tuple[str, str]]:
    above: dict[int, str] = {}
    lines: list[str] = []
    in_code = False
    for line in markdown.split("\n"):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if not in_code and (heading := HEADING.match(line)):
            yield "\n".join(above.values()), "\n".join(lines)
            level, lines = len(heading[1]), []
            above = {outer: text for outer, text in above.items() if outer < level}
            above[level] = line[:MAX_HEADING_LENGTH]
            if len(line) > MAX_HEADING_LENGTH:
                lines.append(heading[2])
        else:
            lines.append(line)
    yield "\n".join(above.values()), "\n".join(lines)


def _pieces(block: str) -> Iterator[str]:
    """A long block is cut between lines, or else between words. Each piece of a table keeps its head."""
    head = table[0] if (table := _TABLE_HEAD.match(block)) and len(block) > MAX_LENGTH else ""
    room = MAX_LENGTH - len(head)
    piece = ""
    for line in block.removeprefix(head).splitlines():
        for part in [line] if len(line) <= room else textwrap.wrap(line, room):
            if piece and len(piece) + len(part) > room:
                yield head + piece.rstrip()
                piece = ""
            piece += part + "\n"
    if piece:
        yield head + piece.rstrip()
