"""One message as HTML. A page load and a live update use the same markup."""

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from chat.access import Customer
from chat.events import explain
from chat.models import Message
from chat.rendering.cards import render_cards
from chat.rendering.markdown import render_markdown


def render_bubble(customer: Customer, message: Message) -> SafeString:
    if message.role == Message.Role.CUSTOMER:
        return render_to_string("chat/parts/question.html", {"message": message})
    whole = message.state == Message.State.STREAMING or (
        message.state == Message.State.COMPLETE and message.text
    )
    context = {
        "message": message,
        "text": render_markdown(message.text),
        "cards": render_cards(customer, message.order_numbers),
        "notice": "" if whole else explain(message.error_code or message.state),
    }
    return render_to_string("chat/parts/reply.html", context)
