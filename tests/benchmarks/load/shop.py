"""A scratch shop under default settings, apart from the limits on rate and spend."""

import atexit
import os
import secrets
import shutil
import tempfile
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import django
from django.core.management import call_command

from tests.support.services import Postgres


def open_shop(**env):
    for name in [name for name in os.environ if name.startswith(("CHAT_", "DATABASE_", "REDIS_", "OTEL_"))]:
        del os.environ[name]
    folder = tempfile.mkdtemp(prefix="orderline-bench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(
        DJANGO_SETTINGS_MODULE="chatsite.settings",
        DJANGO_ALLOW_ASYNC_UNSAFE="1",
        CHAT_ENV_FILE=os.devnull,
        CHAT_DATA_DIR=folder,
        CHAT_MESSAGES_PER_MINUTE="100000",
        CHAT_CUSTOMER_DAILY_BUDGET="100000",
        CHAT_SHOP_DAILY_BUDGET="100000",
        **env,
    )
    django.setup()
    call_command("migrate", verbosity=0)
    return folder


@dataclass
class Shopper:
    user: Any
    headers: dict[str, str]

    def new_chat(self):
        from chat import access

        return access.new_conversation_id(self.user)


def shoppers(count):
    from django.contrib.auth import get_user_model
    from django.db import transaction

    from tests.support.clients import session_cookie

    made, csrf = [], secrets.token_hex(16)
    with transaction.atomic():
        for _ in range(count):
            user = get_user_model().objects.create_user(secrets.token_hex(8))
            cookie = f"sessionid={session_cookie(user)}; csrftoken={csrf}"
            made.append(Shopper(user, {"Cookie": cookie, "X-CSRFToken": csrf}))
    return made


def abandon_turns():
    """Or the next server would spend its first seconds on what the last one left."""
    from chat.models import Turn

    Turn.objects.unfinished().update(state=Turn.State.FINISHED, lease_until=None)


def give_order(shopper, number):
    from tests.support.cast import make_order

    make_order(shopper.user, number, "Trail shoes", status="shipped")


def long_conversation(shopper, messages):
    """Its id and that of its last message."""
    from chat.models import Conversation, Message
    from chat.turns.prompt import customer_message

    question = "Could you tell me when the parcel with my shoes is likely to arrive?"
    answer = "Earlier answer: it left our warehouse on **Monday**, and should be with you this week. " * 4
    asked = {"role": "customer", "text": question, "content": [customer_message(question)]}
    content = [{"role": "assistant", "content": [{"type": "text", "text": answer}]}]
    answered = {"role": "assistant", "text": answer, "content": content}
    conversation = Conversation.objects.create(customer=shopper.user, title="A parcel", topic="other")
    made = Message.objects.bulk_create(
        Message(conversation=conversation, **(answered if number % 2 else asked))
        for number in range(messages)
    )
    return conversation.pk, made[-1].pk if made else 0


@contextmanager
def on_either_database(parser):
    """Opens a shop on SQLite or, with --postgres, on a throwaway server. Gives the parsed arguments."""
    parser.add_argument("--postgres", action="store_true")
    arguments = parser.parse_args()
    with Postgres() if arguments.postgres else nullcontext() as server:
        open_shop(**({"DATABASE_URL": server.url()} if server else {}))
        yield arguments
