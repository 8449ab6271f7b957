"""A reply's Markdown as safe HTML."""

import comrak
import nh3
from django.utils.safestring import SafeString

_EXTENSIONS = comrak.ExtensionOptions()
_EXTENSIONS.table = _EXTENSIONS.cjk_friendly_emphasis = True
_RENDER = comrak.RenderOptions()
_RENDER.escape = _RENDER.hardbreaks = True
_CLEANER = nh3.Cleaner(tags=nh3.ALLOWED_TAGS - {"a", "img"})


def render_markdown(text: str) -> SafeString:
    return SafeString(_CLEANER.clean(comrak.render_markdown(text, _EXTENSIONS, None, _RENDER)))
