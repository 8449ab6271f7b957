import random
import sqlite3
from contextlib import closing
from datetime import timedelta
from decimal import Decimal

import pytest
from allauth.account.models import EmailAddress
from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.management import CommandError
from django.db import connection, connections, models, transaction
from django.db.models.deletion import Collector
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from chat.models import (
    Case,
    Conversation,
    Message,
    ModelCall,
    Order,
    OrderUpload,
    Photo,
    Reading,
    Scrub,
    ToolCall,
)
from chat.privacy import erasure, scrubbing, sqlite_file
from tests.privacy.planting import (
    ADDRESS,
    MARKER,
    PRIVATE,
    SAID,
    WHO,
    add_photo,
    add_upload,
    files_holding,
    tables_holding,
)
from tests.support.cast import make_order, make_user
from tests.support.staff import add_exchange, make_exchange

User = get_user_model()

# Each was thought about for export and erasure, and `plant` fills those that can hold a customer's text.
KNOWN = {
    "goes with its parent": """
        chat.Conversation.customer chat.Photo.customer chat.Photo.message chat.Turn.conversation
        chat.Message.conversation chat.Message.turn chat.Feedback.message chat.Case.conversation
        chat.Note.conversation chat.Review.conversation chat.Review.turn chat.Mail.conversation
        chat.OrderLookup.conversation chat.OrderLookup.tool_call chat.ArticleUse.conversation
        chat.MissedSearch.conversation chat.OrderItem.order chat.Shipment.order chat.OrderUpload.user
        chat.ProvenAddress.customer
        admin.LogEntry.user account.EmailAddress.user socialaccount.SocialAccount.user
    """,
    "stays": """
        chat.ToolCall.customer chat.ToolCall.conversation chat.ToolCall.turn chat.ModelCall.conversation
        chat.ModelCall.turn chat.Order.customer chat.ErasureRequest.customer chat.Message.author
        chat.Note.author chat.Case.agent chat.Review.reviewer chat.Reading.reader chat.OrderImport.uploaded_by
    """,
}


def test_privacy_knows_every_model_that_refers_to_a_customer_or_their_data():
    personal = {User, Conversation, Message, Order, Photo, ToolCall, apps.get_model("chat.Turn")}
    found = {name: set() for name in KNOWN}
    for model in apps.get_models():
        for field in (*model._meta.local_fields, *model._meta.local_many_to_many):
            if field.related_model in personal:
                cascades = getattr(field.remote_field, "on_delete", None) is models.CASCADE
                found["goes with its parent" if cascades else "stays"].add(str(field))
    assert found == {name: set(fields.split()) for name, fields in KNOWN.items()}


def test_erasure_leaves_no_trace_in_any_table_or_file(transactional_db, zora, dana, command):
    add_photo(zora)
    kept = make_exchange(dana, "Wombats?", input={"order_id": "wombat"})
    assert len(tables_holding(MARKER)) >= 23
    assert files_holding(MARKER) or connection.vendor != "sqlite"
    said = command("erase_customer", ADDRESS.upper(), "--yes")
    assert said == "Erased the account, 2 orders, 1 conversation, 3 messages, 2 photos, 1 note."
    assert (tables_holding(MARKER), files_holding(MARKER)) == (set(), [])
    assert list(ToolCall.objects.order_by("pk").values_list("name", "outcome", "input", "customer")) == [
        ("get_order", "not_yours", {}, None),
        ("erased", "unknown_tool", {}, None),
        ("get_order", "ok", {"order_id": "wombat"}, dana.pk),
    ]
    assert ModelCall.objects.values_list("cost", "error").get(conversation=None) == (
        Decimal("0.25"),
        "erased",
    )
    assert (kept.conversation.messages.count(), Order.objects.get().customer) == (2, dana)
    assert Reading.objects.values_list("reader_name", "action").get() == ("(command)", "erasure")


@pytest.mark.parametrize("doomed", [lambda user: user, lambda user: user.chat_conversations.all()])
def test_deleting_in_any_other_way_takes_the_text_too(transactional_db, zora, doomed):
    doomed(zora).delete()
    Scrub.objects.update(due_at=timezone.now())
    scrubbing._scrub_when_due()
    for marker in (SAID, PRIVATE):
        assert (tables_holding(marker), files_holding(marker)) == (set(), [])
    assert (ToolCall.objects.count(), Order.objects.count(), Scrub.objects.count()) == (2, 2, 0)
    gone = not User.objects.filter(username=WHO).exists()
    assert bool(tables_holding(WHO) & {"chat_mail", "auth_user", "account_emailaddress"}) != gone


def test_orders_can_be_erased_after_their_account_was_deleted(transactional_db, zora, command):
    zora.delete()
    assert command("erase_customer", ADDRESS, "--yes").startswith("Erased 2 orders, 0 conversations")
    assert tables_holding(MARKER) == set()


def test_replies_that_grew_side_by_side_leave_no_pieces_in_a_large_file(
    transactional_db, dana, omar, command
):
    if connection.vendor != "sqlite":
        pytest.skip("SQLite only")
    Photo.objects.create(customer=omar, width=1, height=1, jpeg=bytes(51_000_000))
    chats, chance = [Conversation.objects.create(customer=one) for one in (dana, omar)], random.Random(1)
    made = Message.objects.bulk_create(
        Message(conversation=chats[n % 2], state="streaming") for n in range(900)
    )
    growth = [
        ((MARKER, "wombat")[place % 2] * chance.randint(1, 30), made[place].pk)
        for n in range(880)
        for place in chance.sample(range(n, n + 20), 3)
    ]
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany("UPDATE chat_message SET text = text || %s WHERE id = %s", growth)
    command("erase_customer", "dana", "--yes")
    assert files_holding(MARKER) == []


def test_vacuum_rewrites_postgresqls_tables(transactional_db, zora, command, postgres):
    def file_of_messages():
        return connection.cursor().execute("SELECT pg_relation_filenode('chat_message')").fetchone()

    before = file_of_messages()
    command("erase_customer", WHO, "--yes", "--vacuum")
    assert file_of_messages() != before


def test_a_running_reply_gets_back_the_time_that_a_rewrite_took(transactional_db, dana):
    if connection.vendor != "sqlite":
        pytest.skip("SQLite only")
    lease = timezone.now() + timedelta(hours=1)
    turns = make_exchange(dana).conversation.turns
    turns.update(state="running", lease_until=lease)
    scrubbing.scrub()
    assert turns.get().lease_until > lease


def test_a_reply_that_starts_while_django_collects_does_not_break_the_delete(transactional_db, dana):
    conversation = make_exchange(dana).conversation
    collector = Collector("default")
    collector.collect([conversation])
    add_exchange(conversation, SAID)
    collector.delete()
    scrubbing.scrub()
    assert tables_holding(SAID) == set()


def test_a_long_read_postpones_the_emptying_of_sqlites_log(transactional_db, zora, command, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("SQLite only")
    monkeypatch.setattr(sqlite_file, "CHECKPOINT_PATIENCE_MS", 1)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM chat_message")
        assert command("erase_customer", WHO, "--yes").endswith(scrubbing.POSTPONED)
    assert Scrub.objects.exists()
    assert scrubbing.scrub()
    assert files_holding(MARKER) == []


def test_sqlite_overwrites_deleted_rows_whatever_its_default(db):
    if connection.vendor != "sqlite":
        pytest.skip("SQLite only")
    with closing(connections.create_connection("default")) as fresh:
        fresh.settings_dict = {**fresh.settings_dict, "OPTIONS": {"init_command": "PRAGMA secure_delete=OFF"}}
        assert fresh.cursor().execute("PRAGMA secure_delete").fetchone() == (1,)


def test_a_shops_own_account_stays_and_the_shop_is_told(transactional_db, zora, command, settings):
    del settings.CHAT_ERASE_ACCOUNTS
    settings.CHAT_SHOP_NAME = "Host"
    told = []

    def listen(user, addresses, **signal):
        told.append((user, addresses))

    erasure.customer_erasing.connect(listen)
    assert "The account stays" in command("erase_customer", WHO, "--yes")
    assert told == [(zora, {ADDRESS})]
    assert EmailAddress.objects.get().user == zora
    assert tables_holding(SAID) | tables_holding(PRIVATE) == set()


def test_erasure_never_cascades_into_another_apps_data(transactional_db, zora, command, monkeypatch):
    monkeypatch.setattr(erasure, "OUR_APPS", erasure.OUR_APPS - {"socialaccount"})
    assert command("erase_customer", WHO, "--yes").endswith("data refers to it: social accounts.")
    assert zora.socialaccount_set.exists()
    assert not Conversation.objects.exists()


def test_claiming_an_address_does_not_erase_its_orders(transactional_db, command):
    EmailAddress.objects.create(user=make_user("mallory"), email="mallory@example.com", verified=False)
    make_order(None, "V-1", email="mallory@example.com")
    command("erase_customer", "mallory", "--yes")
    assert Order.objects.count() == 1


def test_only_uploads_that_may_hold_the_customer_are_discarded(transactional_db, dana, sam, command):
    for content in ("a-1042,UPS".encode("utf-16"), b"PK\x03\x04"):
        add_upload(sam, content)
    other = add_upload(sam, b"B-7,kim@example.com")
    command("erase_customer", "dana", "--yes")
    assert list(OrderUpload.objects.all()) == [other]


def test_the_command_erases_nothing_unless_it_is_sure(dana, sam, command):
    twins = [User.objects.create_user(name, "twin@example.com") for name in ("t1", "t2")]
    for arguments, error in [
        (["dana"], "add --yes"),
        (["sam", "--yes"], "--staff"),
        (["nobody", "--yes"], "No account or order"),
        (["id:x", "--yes"], "No account or order"),
        ([" ", "--yes"], "Give an email"),
        (["twin@example.com", "--yes"], f"id:{twins[0].pk} "),
    ]:
        with pytest.raises(CommandError, match=error):
            command("erase_customer", *arguments)
    assert "has 1 order, 0 conv" in command("erase_customer", f"id:{dana.pk}", "--dry-run", "--yes")
    assert (User.objects.count(), Order.objects.count()) == (4, 1)


def test_retention_erases_what_is_old_in_batches(transactional_db, zora, dana, command, monkeypatch):
    long_ago = timezone.now() - timedelta(days=31)
    add_photo(zora, created_at=long_ago)
    Case.objects.update(outcome="resolved")
    for _ in range(4):
        make_exchange(dana)
    Conversation.objects.update(updated_at=long_ago, created_at=long_ago)
    revived = make_exchange(dana).conversation
    Conversation.objects.filter(pk=revived.pk).update(created_at=long_ago)
    assert command("erase_conversations", "--older-than=30", "--dry-run") == (
        "Dry run, nothing was erased: 5 conversations, 11 messages, 1 unsent photo."
    )
    monkeypatch.setattr("chat.privacy.deleting.WEIGHT_AT_ONCE", 24)
    with CaptureQueriesContext(connection) as queries:
        assert command("erase_conversations", "--older-than=30") == "Erased 5 conversations, 1 unsent photo."
    assert sum(query["sql"].startswith('DELETE FROM "chat_conversation" WHERE') for query in queries) == 2
    for marker in (SAID, PRIVATE):
        assert (tables_holding(marker), files_holding(marker)) == (set(), [])
    assert list(Conversation.objects.all()) == [revived]
    assert (ModelCall.objects.count(), Order.objects.count(), User.objects.count()) == (6, 3, 3)
    for days in ("0", "-1", "9" * 12):
        with pytest.raises(CommandError, match="takes 1 to"):
            command("erase_conversations", f"--older-than={days}")


@pytest.mark.parametrize("status", ["waiting", "with_staff"])
def test_retention_keeps_an_open_case_and_says_so(transactional_db, dana, command, status):
    make_exchange(dana).conversation.cases.create(opened_by="customer")
    Conversation.objects.update(status=status, updated_at=timezone.now() - timedelta(days=31))
    for options in (["--dry-run"], []):
        said = command("erase_conversations", "--older-than=30", *options)
        assert "0 conversations" in said
        assert said.endswith("Kept until resolved: 1 open case.")
    assert Message.objects.count() == 2
