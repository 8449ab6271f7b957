"""Staff in the ready-made groups, and stored conversations with all that lies behind them."""

import json

from django.contrib.auth.models import Group, Permission

from chat import review
from chat.models import Conversation, Feedback, ModelCall, OrderLookup, Reading, Reason, ToolCall
from tests.support.cast import make_user


def make_staff(name, group=None, *codenames):
    user = make_user(name, is_staff=True)
    if group:
        user.groups.add(Group.objects.get(name=group))
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    return user


def add_exchange(conversation, question="Where is A-1042?", answer="It has shipped.", **tool):
    """A finished turn with a model call, a tool call and a thumbs-down. Gives the reply."""
    turn = conversation.turns.create(state="finished", origin="page", language="en")
    place = {"conversation": conversation, "turn": turn}
    conversation.messages.create(turn=turn, role="customer", text=question)
    reply = conversation.messages.create(turn=turn, role="assistant", text=answer, order_numbers=["A-1042"])
    ModelCall.objects.create(**place, number=1, round=1, model="claude-test", duration_ms=900)
    usual = {"name": "get_order", "outcome": "ok", "input": {"order_id": "A-1042"}}
    usual["result"] = json.dumps({"status": "in the van"})
    call = ToolCall.objects.create(**place, customer=conversation.customer, round=1, **{**usual, **tool})
    OrderLookup.objects.create(order_number="A-1042", conversation=conversation, tool_call=call)
    Feedback.objects.create(message=reply, rating="down", comment="Not so")
    review.add(conversation.pk, turn.pk, Reason.THUMBS_DOWN)
    return reply


def make_exchange(customer, *texts, title="A chat", **tool):
    return add_exchange(Conversation.objects.create(customer=customer, title=title), *texts, **tool)


def transcript_path(conversation_id, tail="change/"):
    return f"/admin/chat/conversation/{conversation_id}/{tail}"


def readings():
    return list(Reading.objects.order_by("pk").values_list("reader_name", "action", "conversation_id"))
