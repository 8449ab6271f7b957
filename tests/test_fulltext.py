import re
import unicodedata

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chat import fulltext
from chat.models import Conversation, Message
from chat.text import clean_text

on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="Looks inside SQLite's index")


@pytest.fixture
def say(dana):
    conversation = Conversation.objects.create(customer=dana)
    return lambda text, **fields: conversation.messages.create(role="customer", text=text, **fields)


def found(typed):
    return list(fulltext.search_messages(Message.objects.all(), typed))


def test_what_people_type_finds_its_message_and_no_near_miss(say):
    for text, near_miss, searches in [
        ("Where is #A-1042?", "A-10421 or B-1042, a pity", ["A-1042", "a1042", "#A-1042", "where A-1042"]),
        ("Un CAFÉ très cassé", "Un thé", ["cafe", "café", "cafe\u0301", "CASSE tres"]),
        ("Моя Посылка ещё не пришла", "Моя книга", ["посылка", "ПОСЫЛК", "еще"]),
        ("我的订单X-77还没有到。", "单独订购", ["订单", "没有到", "X-77"]),
        ("मेरा सामान कहाँ है।", "मेरा नाम", ["सामान", "है"]),
        ("Write to kim@example.com👍", "kim at example dot com", ["kim@example.com"]),
        ("It was refunded in full", "In full it was paid", ["refund", '"was refunded"', '"in full" refund']),
    ]:
        message = say(text)
        say(near_miss)
        for typed in searches:
            assert found(typed) == [message], typed
    assert found('"refund"') == []


def test_no_character_is_syntax(say):
    message = say("this and that")
    for typed in ["", " ", '"', "*", "'", "\\", "\0", "\ud800", "%s", "NEAR(", "a:*|!b", "x" * 9000, "＇＂"]:
        assert found(typed) == [], typed
    for typed in ["this AND that", '"this', "-that", "(this) & that'", "^that\0"]:
        assert found(typed) == [message], typed


def test_a_reply_is_found_only_once_it_has_ended(say):
    reply = say("parcel", state="streaming")
    Message.objects.update(text="parcel shipped")
    assert found("parcel") == []
    Message.objects.update(state="complete")
    assert found("parcel shipped") == [reply]


def test_changed_and_deleted_text_leaves_the_index(say):
    message = say("secret 订单")
    Message.objects.update(text="harmless")
    assert (found("secret"), found("订单"), found("harmless")) == ([], [], [message])
    message.conversation.messages.all().delete()
    say("another", pk=message.pk)
    assert found("harmless") == []


@on_sqlite
def test_purging_leaves_no_trace_of_removed_words(say):
    def stored():
        with connection.cursor() as cursor:
            cursor.execute("SAVEPOINT flushes_the_index")
            cursor.execute("SELECT block FROM chat_message_fulltext_data")
            return b"".join(block for (block,) in cursor.fetchall())

    kept = say("kept")
    say("zanzibar").delete()
    assert b"zanzibar" in stored()
    fulltext.MESSAGES.purge()
    assert b"zanzibar" not in stored()
    assert found("kept") == [kept]


def test_an_index_that_lost_its_trigger_is_rebuilt(say):
    say("before")
    with connection.cursor() as cursor:
        trigger = "_UPDATE" if connection.vendor == "sqlite" else " ON chat_message"
        cursor.execute(f"DROP TRIGGER chat_message_fulltext{trigger}")
    Message.objects.update(text="after")
    fulltext.install("default")
    assert (len(found("before")), len(found("after"))) == (0, 1)


def test_an_intact_index_is_left_alone(db):
    with CaptureQueriesContext(connection) as queries:
        fulltext.install("default")
    assert not [query for query in queries if query["sql"].startswith(("DROP", "CREATE"))]


@pytest.mark.django_db(transaction=True)
def test_the_index_outlasts_a_purge_and_a_flush(say):
    message = say("parcel")
    fulltext.MESSAGES.purge()
    assert found("parcel") == [message]
    call_command("flush", interactive=False)
    with connection.cursor() as cursor:
        matching = fulltext.MESSAGES.matching("parcel")
        cursor.execute(matching.sql, matching.params)
        assert cursor.fetchall() == []


def test_python_cuts_each_character_as_the_steps_for_postgresql_do():
    for code in [*range(0x250), *range(0x250, 0x20000, 29)]:
        text = f"aB{chr(code)}c12{chr(code)}d"
        expected = unicodedata.normalize("NFKD", clean_text(text))
        for pattern, replacement in fulltext._STEPS:
            expected = re.sub(pattern, replacement, expected)
        assert fulltext.words(text) == " ".join(expected.lower().split()), hex(code)
