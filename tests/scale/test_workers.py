import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.db import connection

from chat import access
from chat.models import Message, Turn
from chat.simulator import Gate, Reply, Text, ToolUse
from tests.scale.conftest import health
from tests.support.cast import PASSWORD, make_user
from tests.support.clients import Script, read_until, text_of
from tests.support.server import ProcessServer, expire_leases
from tests.support.waiting import PATIENCE, until

WHOLE = ("assistant", "So far and the rest.", "complete")


def test_a_reply_is_followed_and_resumed_from_another_worker(both, claude):
    here, there = both
    gate = Gate()
    claude.script(Reply(ToolUse("list_orders", {})), Reply(Text("So far ", gate, "and the rest.")))
    with here.stream() as original:
        at_the_source = read_until(original, "So far ")
        with there.follow() as events:
            seen = read_until(events, "So far ")
        with there.follow(seen[-1].id) as events:
            gate.open()
            seen += events
        at_the_source += original
    assert seen == at_the_source and text_of(seen) == WHOLE[1]


def test_a_page_on_another_worker_streams_and_stops_the_reply(both, claude, gate, transport):
    here, there = both
    page = there.page(transport)
    here.send_async()
    page.wait_for("So far")
    page.act({"action": "stop"})
    page.wait_for("This reply was stopped.")
    assert until(lambda: claude.calls[0].cut_off)


def test_a_message_queued_on_one_worker_is_answered_live_by_the_other(both, claude, gate):
    here, there = both
    second_gate = Gate()
    claude.script(Reply(Text("Second ", second_gate, "answer.")))
    here.send_async("One")
    with there.stream("Two") as events:
        gate.open()
        seen = read_until(events, "Second ")
        second_gate.open()
        assert text_of([*seen, *events]) == "Second answer."


def test_a_reply_goes_on_while_it_has_a_reader_on_any_worker(both, claude, gate):
    here, there = both
    closing, staying = here.page(), there.page()
    closing.send("Hello")
    staying.wait_for("So far")
    closing.close_tab()
    # Longer than the grace.
    time.sleep(1.5)
    assert not claude.calls[0].cut_off
    staying.close_tab()
    assert until(lambda: claude.calls[0].cut_off)


def test_the_message_rate_is_shared(both, claude):
    claude.always(Reply("OK."))
    statuses = [both[number % 2].post("Hi").status_code for number in range(22)]
    assert statuses == [200] * 20 + [429] * 2


def test_writers_on_both_workers_never_deadlock(both, claude):
    claude.always(Reply(ToolUse("get_order", {"order_id": "B-1"})))

    def meddle(script):
        posts = [script.post("Hi", {"Prefer": "respond-async"}) for _ in range(5)]
        return [*posts, *(script.http.post(script.path(tail)) for tail in ("handoff/", "stop/") * 3)]

    with ThreadPoolExecutor(4) as pool:
        statuses = {response.status_code for batch in pool.map(meddle, both * 2) for response in batch}
    until(lambda: not Turn.objects.unfinished().exists())
    assert statuses == {200, 202}
    assert not Message.objects.filter(error_code="internal").exists()


def test_sign_in_and_admin_answer_during_200_replies_on_a_pool_of_5(cluster, claude, sam):
    gate, url = Gate(), cluster.servers[0].url
    claude.always(Reply(Text("So far ", gate, "and the rest.")))
    for number in range(10):
        customer = make_user(f"customer{number}")
        script = Script(url, customer)
        for _ in range(20):
            script.id = access.new_conversation_id(customer)
            script.send_async()
        script.close()
    until(lambda: claude.open_streams == 200)

    # The servers have none of the tests' quick hashers.
    sam.password = PBKDF2PasswordHasher().encode(PASSWORD, "salt", iterations=1)
    sam.save()
    staff = Script(url)
    assert staff.http.post("/accounts/login/", data={"login": "sam", "password": PASSWORD}).status_code == 302
    assert staff.http.get("/admin/chat/conversation/").status_code == 200
    staff.close()
    gate.open()
    until(lambda: Message.objects.filter(text=WHOLE[1], state="complete").count() == 200)


def test_a_restart_of_redis_loses_nothing(cluster, both, claude, gate):
    here, there = both
    page = there.page()
    here.send_async()
    page.wait_for("So far")
    with there.follow() as events:
        seen = read_until(events, "So far ")
        cluster.redis.stop()
        try:
            assert health(cluster.servers[0]) == "redis unreachable"
            gate.open()
            assert text_of([*seen, *events]) == WHOLE[1]
            claude.script(Reply("Without Redis."))
            here.ask("Still there?")
            page.wait_for("Without Redis.")
        finally:
            cluster.redis.start()
    cluster.revive()
    claude.script(Reply(Text("Live again", Gate())))
    here.send_async()
    with there.follow() as events:
        read_until(events, "Live again")
    there.stop()


def test_a_restart_of_postgresql_loses_nothing(cluster, both, claude, gate, postgres):
    here, there = both
    claude.script(Reply("Second answer."))
    here.send_async("One")
    there.send_async("Two")
    # Opened last: a page that is still reading a new message when the database goes is told to reconnect.
    page = there.page()
    page.wait_for("So far")
    postgres.stop()
    try:
        assert health(cluster.servers[0]) == "database unreachable"
        gate.open()
        page.wait_for("and the rest.")
    finally:
        postgres.start()
        connection.close()
        connection.close_pool()
    until(lambda: Message.objects.filter(text="Second answer.", state="complete").exists())
    cluster.revive()
    assert there.bubbles()[1::2] == [WHOLE, ("assistant", "Second answer.", "complete")]


@contextmanager
def read_only():
    """As after a failover. The workers connect again, and those connections stay read-only for good."""
    name = connection.settings_dict["NAME"]
    with connection.cursor() as cursor:
        cursor.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        try:
            yield
        finally:
            cursor.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
            connection.pool.drain()


def test_a_read_only_spell_ends_every_stream_and_loses_nothing(cluster, both, claude, gate):
    here, there = both
    claude.script(Reply("Second answer."))
    with here.stream("One") as first, there.stream("Two") as queued:
        read_until(first, "So far ")
        with read_only():
            gate.open()
            assert list(first)[-1].data["code"] == "unavailable"
            assert list(queued)[-1].data["code"] == "unavailable"
            until(lambda: health(cluster.servers[1]) == "database full or read-only")
            assert there.post("Three").status_code == 503
    until(lambda: Message.objects.filter(text="Second answer.", state="complete").exists())
    cluster.revive()
    assert there.bubbles()[1::2] == [WHOLE, ("assistant", "Second answer.", "complete")]


def test_the_survivor_of_a_killed_worker_ends_its_reply_and_answers_the_next(cluster, both, claude, gate):
    here, there = both
    page = there.page()
    claude.script(Reply("Second answer."))
    here.send_async("One")
    here.send_async("Two")
    until(lambda: Message.objects.filter(text="So far ").exists())
    cluster.servers[0].kill()
    expire_leases()
    page.wait_for("interrupted by a restart")
    page.wait_for("Second answer.")
    until(lambda: [text for _, text, _ in there.bubbles()] == ["One", "So far ", "Two", "Second answer."])


def test_serve_replaces_a_killed_worker_and_takes_its_workers_with_it(_cluster, transactional_db):
    server = ProcessServer("serve", "--port", "0", "--workers", "2", env=_cluster.env)
    try:
        assert health(server) == "ok"
        first = int(re.search(r"Worker (\d+)", server.read_until("is starting"))[1])
        os.kill(first, signal.SIGKILL)
        assert all("is starting" in server.process.stdout.readline() for _ in range(2))
        assert health(server) == "ok"
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0
        assert not server.is_listening()
    finally:
        server.kill()
