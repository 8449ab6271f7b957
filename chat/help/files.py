"""Reads a Markdown file as an article."""

import re
import tomllib
from pathlib import Path
from typing import Any

import yaml
from django.core.exceptions import ValidationError
from django.utils.text import slugify

from chat.models import Article
from chat.models.help import MAX_BODY_LENGTH

MAX_FILE_BYTES = 5 * MAX_BODY_LENGTH
KEYS = {"title", "slug", "keywords", "draft", "published"}

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_OPENING_HEADING = re.compile(r"#{1,6}[ \t\xa0]+(\S.*)|(\S.*)\n(?:=+|-{2,})[ \t]*$", re.MULTILINE)


class BadFile(Exception):
    pass


def read(path: Path, name: str) -> tuple[Article, set[str]]:
    """The unsaved article, and the front matter's keys that mean nothing here. `name` suggests the slug."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadFile(f"It is too long. An article has at most {MAX_BODY_LENGTH:,} characters.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadFile("It is not UTF-8. Save it with that encoding.") from None
    except OSError as error:
        raise BadFile(f"It cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise BadFile("It is not UTF-8 text. Save it with that encoding.")

    fields, body = _split_front_matter(text.strip())
    title = _text(fields, "title")
    if heading := _OPENING_HEADING.match(body):
        written = _plain(heading[1] or heading[2])
        # The page shows the title, so the body must not repeat it.
        if title in ("", written):
            title, body = written, body[heading.end() :].strip()
    if not title:
        raise BadFile('It has no title. Begin it with "# The title", or give "title:" in front matter.')
    if not body:
        raise BadFile("It has no text below its title.")

    article = Article(
        title=title,
        slug=slugify((_text(fields, "slug") or name).replace("/", " "), allow_unicode=True),
        body=body,
        keywords=_text(fields, "keywords", lists=True),
        published=_flag(fields, "published", True) and not _flag(fields, "draft", False),
    )
    try:
        article.full_clean(validate_unique=False)
    except ValidationError as invalid:
        problems = (f"Its {field}: {' '.join(said)}" for field, said in invalid.message_dict.items())
        raise BadFile(" ".join(problems)) from None
    return article, fields.keys() - KEYS


def _split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    found = _FRONT_MATTER.match(text)
    if not found:
        if text.startswith(("---", "+++")):
            raise BadFile(f'Its front matter needs a line of "{text[:3]}" above it and another below.')
        return {}, text
    try:
        # BaseLoader reads every value as text, so that "title: 2027" or "title: No" stays as written.
        fields = tomllib.loads(found[2]) if found[1] == "+++" else yaml.load(found[2], yaml.BaseLoader) or {}
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" in its line {mark.line + 1}" if mark else ""
        raise BadFile(f"Its front matter cannot be read{where}. Quote any value with a colon.") from None
    if not isinstance(fields, dict):
        raise BadFile('Its front matter must be lines such as "title: Returns".')
    return {key.lower(): value for key, value in fields.items()}, text[found.end() :].strip()


def _plain(heading: str) -> str:
    """A heading without its closing hashes and its emphasis."""
    return re.sub(r"\s#+$|\*\*|`", "", heading.strip()).strip()


def _text(fields: dict[str, Any], key: str, lists: bool = False) -> str:
    value = fields.get(key, "")
    values = value if lists and isinstance(value, list) else [value]
    if any(isinstance(one, list | dict) for one in values):
        raise BadFile(f'Its "{key}" must be text. Put it in quotes.')
    return ", ".join(map(str, values)).strip()


def _flag(fields: dict[str, Any], key: str, default: bool) -> bool:
    value = _text(fields, key).lower() if key in fields else str(default).lower()
    if value not in ("true", "yes", "false", "no"):
        raise BadFile(f'Its "{key}" is "{value}". Write true or false.')
    return value in ("true", "yes")
