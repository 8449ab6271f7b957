"""Which addresses in a reply become links. An address can carry order data to whoever serves it."""

import re
from html import escape, unescape
from urllib.parse import unquote, urlsplit

from django.utils.http import is_same_domain

from chat.conf import conf

# Only the form that every browser reads alike: no user name, backslash, or missing scheme or slash.
_ORIGIN = re.compile(r"(?ai:https?)://([^/?#:]+)(?::[0-9]{1,5})?(?:[/?#]|\Z)")
_HOST = re.compile(r"[\w.-]+")
# Chinese, Japanese and Korean put no space after an address.
_BARE_ADDRESS = re.compile(
    r"(?<![a-zA-Z])https?://(?:&amp;|[^\s&«»\u2010-\u206f\u2e80-\ud7ff\uff00-\uffef])+",
)


def is_trusted(address: str) -> bool:
    origin = _ORIGIN.match(address)
    host = unquote(origin[1]).lower() if origin else ""
    if not _HOST.fullmatch(host):
        return False
    own = [urlsplit(url).hostname or "" for url in (conf().public_url, conf().shop_url)]
    return any(is_same_domain(host, pattern) for pattern in (*own, *conf().link_hosts))


def link(label: str, address: str) -> str:
    """`label` is HTML, `address` is text."""
    return f'<a href="{escape(address)}">{label}</a>' if is_trusted(address) else spelled_out(label, address)


def spelled_out(label: str, address: str) -> str:
    if not label:
        return escape(address)
    if not address or unquote(address).removeprefix("mailto:") == unquote(unescape(label)):
        return label
    return f"{label} ({escape(address)})"


def link_bare_addresses(escaped_text: str) -> str:
    return _BARE_ADDRESS.sub(_link_bare_address, escaped_text)


def _link_bare_address(match: re.Match[str]) -> str:
    text = unescape(match[0])
    address = text.rstrip(".,:;!?')]")
    return link(escape(address), address) + escape(text[len(address) :])
