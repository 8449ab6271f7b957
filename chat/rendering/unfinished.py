"""Guesses about Markdown that is still being written. A wrong guess costs a redraw, never a wrong result."""

import re

from chat.rendering.markdown import last_block_lines

# How far an opening "**", "[" or "`" may hold text back before it is taken for an ordinary character.
MAX_WAIT = 300
_MAX_SCAN = 2000
_LONG_LINE = 120

_MARKERS = r"[ \t>#*+=_:.)0-9-]*+"
_FENCE = re.compile(rf"^{_MARKERS}(?:```[^`\n]*$|~~~)", re.MULTILINE)
_UNDECIDED_LINE = re.compile(rf"{_MARKERS}(?:[`~|:\s-]*$|```|~~~)")
_TABLE_ROW = re.compile(r"[ \t>]*\|")
_ADDRESS_START = r"(?<![a-zA-Z])h(?:t(?:t(?:ps?(?::[!-~]*+)?)?)?)?\Z"
_INSIDE = rf".{{0,{MAX_WAIT}}}?"
_FINISHED_INLINE = re.compile(
    rf"""(?:
        (?!{_ADDRESS_START}) [^*_`\[<&\\!]   # an ordinary character
      | !(?!\[)
      | \\.
      # code
      | (`++) {_INSIDE} (?<!`)\1(?!`)
      # marks that open nothing, then emphasis
      | (?<=[a-zA-Z0-9])\*++ | (?<=[^\W_])_++ | [*_]++(?=\s)
      | (\*++|_++) {_INSIDE} (?<![\s*_])[*_]*\2
      # a link, an image or plain brackets
      | !?\[ [^\]]{{0,{MAX_WAIT}}}+ \] (?: \({_INSIDE}\) | (?=[^(]) )
      # anything but the start of an <address> or an entity
      | <(?![\w.+-]*+(?:[:@][^\s>]*+)?\Z)
      | &(?![#\w]*+\Z)
    )*""",
    re.VERBOSE,
)
_PLAIN_WORDS = re.compile(r"[^*_`\[\]<>&\\|\n\t\xa0\ufdd0]*[^*_`\[\]<>&\\|\s\ufdd0]")
_ADDRESS = re.compile(rf"://|{_ADDRESS_START}")
_LINE_START = re.compile(_MARKERS)
_INLINE_SYNTAX = re.compile(r"[*_`\[\]\\]")


def is_plain(text: str) -> bool:
    """Whether `text` reads as typed in the middle of a line."""
    return bool(_PLAIN_WORDS.fullmatch(text)) and not ("h" in text and _ADDRESS.search(text))


def ready_length(shown: str, waiting: str, in_table: bool) -> int:
    """How much of `waiting` can follow `shown` without looking different once more has arrived."""
    source = shown + waiting
    *earlier, line = source.rsplit("\n", 3)
    before_previous, previous = ["", "", *earlier][-2:]
    line_start = len(source) - len(line)
    undecided = _UNDECIDED_LINE.match(line)
    if len(_FENCE.findall(source, 0, line_start)) % 2:
        end = line_start if undecided else len(source)
    elif undecided or _TABLE_ROW.match(line) or (in_table and previous.strip()):
        is_header = _TABLE_ROW.match(previous) and "|" not in before_previous
        end = line_start - len(previous) - 1 if is_header else line_start
    else:
        end = _finished_inline_end(source, max(line_start, len(shown)))
        if _UNDECIDED_LINE.match(source, line_start, end):
            end = line_start
    return len(source[len(shown) : max(end, 0)].rstrip())


def _finished_inline_end(source: str, start: int) -> int:
    end = _match_end(_FINISHED_INLINE, source, max(start, len(source) - _MAX_SCAN))
    if len(source) - end > MAX_WAIT:
        return _match_end(_FINISHED_INLINE, source, len(source) - MAX_WAIT)
    return end


def _match_end(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def last_block(source: str) -> str:
    path = last_block_lines(source)
    return source.split("\n", path[0][1])[-1] if path else source


def abridge(block: str) -> str:
    """A short text that ends inside the same lists, quotes, table or code as `block`."""
    lines = block.split("\n")
    path = last_block_lines(block)
    kept = {line for _, line in path} | {len(lines) - 1}
    kept |= {line + 1 for tag, line in path if tag == "table"}
    # A blank line before an item spaces out the whole list.
    kept |= {line - 1 for line in kept if line > 0 and not lines[line - 1].strip("> \t")}
    return "\n".join(_abridge_line(line) for index, line in enumerate(lines) if index in kept)


def _abridge_line(line: str) -> str:
    if len(line) <= _LONG_LINE or _TABLE_ROW.match(line):
        return line
    last_words = _INLINE_SYNTAX.split(line[-20:])[-1]
    return f"{line[: _match_end(_LINE_START, line)]}x{last_words}"
