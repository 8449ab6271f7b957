"""A customer with a marker in everything, and a search of the whole database for it."""

import json
import subprocess
from pathlib import Path

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount, SocialToken
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.utils import timezone

from chat.models import Article, ArticleUse, Feedback, Mail, OrderUpload, Photo
from tests.support.cast import make_order, make_user
from tests.support.staff import make_exchange

# What was said in the chat, what only staff see of it, and who the customer is.
SAID, PRIVATE, WHO = "quokkasaid", "quokkaprivate", "quokkawho"
MARKER = "quokka"
ADDRESS = f"{WHO}@example.com"


def add_photo(customer, message=None, **fields):
    return Photo.objects.create(
        customer=customer, message=message, width=1, height=1, jpeg=SAID.encode() * 2000, **fields
    )


def add_upload(staff, content, **fields):
    upload = OrderUpload.objects.create(user=staff, file_name="o.csv", written_at=timezone.now(), **fields)
    upload.parts.create(content=content)
    return upload


def plant(staff):
    user = make_user(WHO, first_name=WHO)
    _plant_conversation(user, staff)
    orders = [
        make_order(owner, f"{WHO}-{n}", WHO, email=ADDRESS.title()) for n, owner in enumerate([user, None])
    ]
    orders[0].shipments.create(carrier="UPS", tracking_number=WHO)
    address = EmailAddress.objects.create(user=user, email=ADDRESS, verified=True)
    social = SocialAccount.objects.create(user=user, provider="shop", uid=WHO, extra_data={"name": WHO})
    SocialToken.objects.create(account=social, token=f"{WHO}-token")
    for row in (user, address, social, *orders, user.chat_conversations.get()):
        LogEntry.objects.log_actions(staff.pk, [row], CHANGE, f"Changed {row}")
    Mail.objects.create(recipient=ADDRESS, subject="Hello", body=WHO)
    add_upload(staff, f"order_id,email\n9,{ADDRESS}\n".encode())
    add_upload(staff, b"", preview={"updates": [f"{WHO}-0"]})
    signed_in = Client()
    signed_in.force_login(user)
    for session in (signed_in.session, SessionStore()):
        session["account_login"] = {"email": ADDRESS}
        session.save()
    return user


def _plant_conversation(user, staff):
    texts = f"I live at {SAID}", f"You said {SAID}. " * 500
    reply = make_exchange(
        user, *texts, title=SAID, input={"order_id": SAID}, result=PRIVATE, outcome="not_yours"
    )
    conversation = reply.conversation
    reply.content = [{"role": "assistant", "content": [{"type": "thinking", "thinking": f"{MARKER}thought"}]}]
    reply.save()
    conversation.tool_calls.create(customer=user, round=1, name=PRIVATE, outcome="unknown_tool")
    conversation.tool_calls.update(late_result=PRIVATE)
    conversation.model_calls.update(error=f"400: {PRIVATE}", cost="0.25")
    conversation.messages.create(role="staff", author=staff, text=SAID)
    conversation.notes.create(author=staff, text=f"{PRIVATE} note")
    conversation.cases.create(opened_by="assistant", reason=PRIVATE, summary={"problem": PRIVATE})
    conversation.reviews.update(note=PRIVATE)
    conversation.missed_searches.create(query=PRIVATE)
    conversation.order_lookups.update(order_number=SAID)
    ArticleUse.objects.create(conversation=conversation, article=Article.objects.create(slug="a", body="b"))
    Feedback.objects.filter(message=reply).update(comment=f"{SAID} comment")
    Mail.objects.create(conversation=conversation, recipient=ADDRESS, subject="Reply", body=SAID)
    add_photo(user, conversation.messages.first())


def tables_holding(marker):
    """Shadow tables of the search index included."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            cells = [bytes(c) if isinstance(c, memoryview) else c for row in cursor.fetchall() for c in row]
            if marker in repr(cells).lower():
                found.add(table)
    if any(marker in json.dumps(session.get_decoded()) for session in Session.objects.all()):
        found.add("django_session")
    return found


def files_holding(marker):
    """Read by another process, because closing a file here would drop this process's locks on it."""
    if connection.vendor != "sqlite":
        return []
    database = Path(connection.settings_dict["NAME"])
    files = database.parent.glob(f"{database.name}*")
    found = subprocess.run(["grep", "-lia", marker, *files], capture_output=True, text=True, check=False)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.split()
