"""Only a plain request for somebody else's order counts against a customer."""

import pytest

from chat.models import Conversation
from chat.simulator import Reply, ToolUse
from tests.support.cast import make_order


@pytest.mark.parametrize(
    ("question", "is_flagged"),
    [
        ("Can I order 1000 more?", False),
        ("I paid 1000 last week", False),
        ("Where is order 1000?", True),
        ("And #1000?", True),
        ("1000", True),
    ],
)
def test_a_question_asked_twice_flags_only_if_it_names_an_order(api, claude, omar, question, is_flagged):
    make_order(omar, "#1000")
    for _ in range(2):
        # Even if the model looks the number up.
        claude.script(Reply(ToolUse("get_order", {"order_id": "#1000"})), Reply("Not found."))
        api.ask(question)
    assert Conversation.objects.get().flagged == is_flagged
