"""An import never fails a chat that runs meanwhile."""

from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from chat.models import Conversation, Order, Turn
from chat.orders.importing import ImportOptions
from chat.orders.importing.files import apply_import, plan_import
from chat.orders.writer import apply
from chat.simulator import Reply
from chat.turns import queue, saving


def orders(count, first=0):
    rows = (f"{n},c{n}@shop.test,shipped,Mug,1Z{n}\n" for n in range(first, first + count))
    return "order_id,email,status,item,tracking_number\n" + "".join(rows)


def test_a_customer_is_answered_at_every_stage_of_an_import(api, claude, tmp_path):
    answers = {}

    def chat(stage, done):
        if stage not in answers:
            claude.script(Reply("Here."))
            answers[stage] = api.ask()["answer"]

    (path := tmp_path / "orders.csv").write_text(orders(1000))
    apply_import(plan_import(path, ImportOptions(), chat), path.name, chat)
    assert answers == dict.fromkeys(["Reading", "Comparing", "Preparing", "Saving"], "Here.")
    assert Order.objects.count() == 1001


def test_the_statements_under_the_lock_do_not_grow_with_the_file(transactional_db, load):
    def locked_statements(content):
        locked = []

        def note(execute, sql, *rest):
            locked.append(connection.in_atomic_block)
            return execute(sql, *rest)

        with connection.execute_wrapper(note):
            load(content)
        return sum(locked)

    assert 0 < locked_statements(orders(1)) == locked_statements(orders(1000, first=1))


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite makes replies wait.")
def test_a_reply_keeps_its_lease_however_long_the_lock_is_held(load, dana, monkeypatch):
    conversation = Conversation.objects.create(customer=dana)
    Turn.objects.create(conversation=conversation, state=Turn.State.RUNNING, lease_until=queue.lease_end())
    later = timezone.now() + queue.LEASE + timedelta(seconds=5)
    monkeypatch.setattr(apply, "_copy_lines", lambda: monkeypatch.setattr(timezone, "now", lambda: later))
    load(orders(1))
    assert (timezone.now(), saving.neglected_conversations([])) == (later, set())


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_and_cron_gets_no_output(db, tmp_path, is_terminal):
    out = StringIO()
    out.isatty = lambda: is_terminal
    (path := tmp_path / "orders.csv").write_text(orders(1))
    call_command("import_orders", path, stdout=out, stderr=out, verbosity=int(is_terminal))
    assert "Saving    100%" in out.getvalue() if is_terminal else out.getvalue() == ""
