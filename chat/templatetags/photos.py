from django import template

from chat.photos import limits

register = template.Library()


@register.simple_tag
def photo_limits() -> dict[str, str]:
    """What the page checks before it uploads. As text, which no locale reformats."""
    return {
        "count": str(limits.MAX_PER_MESSAGE),
        "bytes": str(limits.MAX_FILE_BYTES),
        "too_many": limits.too_many().message,
        "too_large": limits.too_large().message,
    }
