from django import template

from chat.conf import Conf, conf

register = template.Library()


@register.simple_tag
def chat_settings() -> Conf:
    """A tag rather than a context processor, which a host project would have to add."""
    return conf()
