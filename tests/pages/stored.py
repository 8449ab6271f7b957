"""Conversations put straight into the database, for tests that are not about answering."""

from chat.models import Conversation, Message


def make_conversation(customer, *texts, title="Earlier chat", **reply_fields):
    """`texts` alternate between the customer and the assistant."""
    conversation = Conversation.objects.create(customer=customer, title=title)
    Message.objects.bulk_create(
        Message(conversation=conversation, text=text, role="assistant", **reply_fields)
        if index % 2
        else Message(conversation=conversation, text=text, role="customer")
        for index, text in enumerate(texts)
    )
    return conversation


def address(conversation):
    return f"/c/{conversation.pk}/"
