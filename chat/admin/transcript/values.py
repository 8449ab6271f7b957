"""A tool's arguments and results as labelled values instead of JSON. Values stay exactly as they were."""

import json
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from chat.text import MAX_JSON_DEPTH


def render_value(value: Any, depth: int = MAX_JSON_DEPTH) -> SafeString:
    if value in (None, "", [], {}):
        return format_html("<i>{}</i>", "not set" if value is None else "none")
    match value:
        case dict() if depth:
            pairs = ((name.replace("_", " "), render_value(item, depth - 1)) for name, item in value.items())
            return format_html("<dl>{}</dl>", format_html_join("", "<dt>{}</dt><dd>{}</dd>", pairs))
        case list() if depth:
            items = ([render_value(item, depth - 1)] for item in value)
            return format_html("<ol>{}</ol>", format_html_join("", "<li>{}</li>", items))
        case bool():
            value = "yes" if value else "no"
    return format_html("<bdi>{}</bdi>", str(value))


def render_result(text: str) -> SafeString:
    try:
        return render_value(json.loads(text, parse_float=str))
    except (ValueError, RecursionError):
        return render_value(text)
