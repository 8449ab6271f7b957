from functools import cache
from typing import Any

from django import template
from django.db.models import Q
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from chat import alerts
from chat.conf import Conf, conf
from chat.models import Alert
from chat.rendering import local

ALERTS_AT_ONCE = 5

register = template.Library()
register.filter(local.money)
register.filter(local.day)
register.filter(local.moment)


@register.simple_tag
def chat_settings() -> Conf:
    """A tag rather than a context processor, which a host project would have to add."""
    return conf()


@register.simple_tag
def alerts_for(user: Any) -> list[Alert]:
    """Faults first, which link to no page: one brings many cases with it, and they would hide it."""
    ranked = alerts.visible_to(user).alias(has_page=~Q(path="")).order_by("has_page", "-pk")
    return list(ranked[:ALERTS_AT_ONCE])


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("chat/icons.svg"), name
    )
