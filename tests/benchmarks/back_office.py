"""Times every staff page on SQLite with 100,000 conversations and 1,000,000 tool calls.

    python -m tests.benchmarks.back_office FOLDER [--only TEXT]

The database in FOLDER is filled once, with four weeks of traffic that end now, and then reused.
"""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

import django

LIMIT_MS = 300
CONVERSATIONS, CUSTOMERS, TURNS, TOOL_CALLS = 100_000, 20_000, 200_000, 1_000_000
SECONDS = 28 * 86400
# A common word, a rare one, an order and a customer.
SEARCHES = ("parcel", "zeppelin", "N-54321", "customer777@example.com")


def insert(model, count, /, **columns):
    """Add rows `i` = 1 to `count` inside SQLite. Columns are SQL; the others take their defaults."""
    from django.db import connection

    names, values, defaults = [], [], []
    for field in model._meta.concrete_fields:
        names.append(f'"{field.column}"')
        if field.name in columns or field.primary_key:
            values.append(columns.get(field.name, "i").replace("%", "%%"))
        else:
            values.append("%s")
            defaults.append(field.get_db_prep_save(field.get_default(), connection))
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) "
            f"INSERT INTO {model._meta.db_table} ({', '.join(names)}) SELECT {', '.join(values)} FROM n",
            defaults,
        )


def one_of(choices, by="i"):
    branches = " ".join(f"WHEN {index} THEN '{choice}'" for index, choice in enumerate(choices))
    return f"CASE ({by}) % {len(choices)} {branches} END"


def fill():
    from django.contrib.auth.models import User

    from chat import models as m

    start = int(time.time()) - SECONDS

    def when(count):
        return f"datetime({start} + i * {SECONDS} / {count}, 'unixepoch')"

    def parent(each, row="i"):
        return f"(({row} - 1) / {each} + 1)"

    def conversation(each, row="i"):
        # Scattered like random UUIDs, but computable from a row's number.
        return f"printf('%08x%024x', {parent(each, row)} * 2654435761 % 4294967296, {parent(each, row)})"

    def customer(each):
        return f"({parent(each)} % {CUSTOMERS} + 1)"

    def email(number):
        return f"'customer' || {number} || '@example.com'"

    def spread(factor):
        return f"(i * {factor} % 1000) * (i * 7919 % 997) / 997"

    insert(User, CUSTOMERS, username=email("i"), email=email("i"), password="'!'")
    products = one_of(["Trail shoes", "Espresso grinder", "Rain jacket", "Desk lamp", "Wool socks"])
    at = when(CONVERSATIONS)
    insert(
        m.Order, CONVERSATIONS, number="'N-' || i", key="'N' || i", customer=customer(1),
        email=email(customer(1)), status=one_of(m.OrderStatus.values), placed_at=at, updated_at=at,
        currency="'USD'", total="20 + i % 200",
    )  # fmt: skip
    insert(
        m.OrderItem, 2 * CONVERSATIONS, order=parent(2), name=products, sku="'S' || (i % 900)", quantity="1"
    )
    insert(m.Shipment, CONVERSATIONS, order="i", carrier="'UPS'", tracking_number="printf('1Z%016d', i)")
    insert(m.OrderImport, 600, file_name="'orders.csv'", finished_at=when(600))
    insert(
        m.Conversation, CONVERSATIONS, id=conversation(1), customer=customer(1), created_at=at, updated_at=at,
        title=f"{products} || ' delivery'",
        topic=one_of([*m.Topic.values, *m.Topic.values[:4], "order_status"]),
        status=one_of(["assistant"] * 17 + ["waiting", "with_staff", "resolved"]), flagged="i % 500 = 0",
    )  # fmt: skip
    insert(
        m.Turn, TURNS, conversation=conversation(2), state="'finished'", origin="'page'", language="'en'",
        created_at=when(TURNS),
    )  # fmt: skip
    question = (
        f"'Where is the parcel for order N-' || {parent(4)} || iif(i % 40000 = 1, ' by zeppelin?', '?')"
    )
    answer = (
        f"'Your **' || {products} || '** left our warehouse with UPS and should arrive within three days.'"
    )
    insert(
        m.Message, 2 * TURNS, conversation=conversation(4), turn=parent(2), created_at=when(2 * TURNS),
        role=one_of(["assistant", "customer"]), text=f"iif(i % 2, {question}, {answer})",
        state="iif(i % 200 = 0, 'failed', 'complete')", error_code="iif(i % 200 = 0, 'overloaded', '')",
    )  # fmt: skip
    insert(
        m.ModelCall, 2 * TURNS, conversation=conversation(4), turn=parent(2), number="2 - i % 2",
        round="2 - i % 2", model=one_of(["claude-sonnet-5-5"] * 6 + ["claude-haiku-5-5"]),
        prompt_version="'0123456789ab'", started_at=when(2 * TURNS), first_token_ms=f"300 + 2 * {spread(31)}",
        duration_ms=f"2500 + 9 * {spread(37)}", stop_reason=one_of(["end_turn", "tool_use"]),
        error="iif(i % 200 = 0, 'overloaded', '')", input_tokens="300", output_tokens="120",
        cache_read_input_tokens="iif(i % 5, 2400, 0)", cache_creation_input_tokens="iif(i % 5, 100, 2500)",
        cost="0.004",
    )  # fmt: skip
    insert(
        m.ToolCall, TOOL_CALLS, conversation=conversation(10), turn=parent(5), customer=customer(10),
        round="1", name=one_of(["get_order", "get_order", "list_orders"]), started_at=when(TOOL_CALLS),
        input=f"json_object('order_id', 'N-' || {parent(10)})", duration_ms="3 + i % 40",
        result=f"json_object('number', 'N-' || {parent(10)}, 'status', 'shipped', 'item', {products})",
        outcome="CASE WHEN i % 500 = 0 THEN 'not_yours' WHEN i % 301 = 0 THEN 'error' "
        "WHEN i % 23 = 0 THEN 'not_found' ELSE 'ok' END",
    )  # fmt: skip
    insert(
        m.OrderLookup,
        TURNS,
        order_number=f"'N-' || {parent(2)}",
        conversation=conversation(2),
        tool_call="5 * i",
    )
    insert(m.Feedback, 40_000, message="10 * i", rating="iif(i % 5, 'up', 'down')", updated_at=when(40_000))
    insert(
        m.Review, 20_000, conversation=conversation(2, "10 * i"), turn="10 * i", queued_at=when(20_000),
        thumbs_down="i % 4 = 0", tool_error="i % 4 = 1", not_yours="i % 4 = 2", failed="i % 4 = 3",
        verdict=one_of(["", "fine", "wrong"]),
    )  # fmt: skip
    insert(
        m.Reading, 50_000, at=when(50_000), reader_name="'agent' || (i % 9)", action="'transcript'",
        conversation_id=conversation(1),
    )  # fmt: skip
    # Three conversations in twenty, as their statuses say: waiting, with staff and resolved.
    asked = "((i - 1) / 3 * 20 + 17 + (i - 1) % 3)"
    opened = f"{start} + {asked} * {SECONDS} / {CONVERSATIONS}"
    insert(
        m.Case, 3 * CONVERSATIONS // 20, conversation=conversation(1, asked), opened_by="'assistant'",
        opened_at=f"datetime({opened}, 'unixepoch')", reason="'Wants to cancel an order.'",
        claimed_at=f"iif(i % 3 = 1, NULL, datetime({opened} + {spread(31)}, 'unixepoch'))",
        agent="iif(i % 3 = 1, NULL, 1 + i % 7)", outcome="iif(i % 3, '', 'resolved')",
        closed_at=f"iif(i % 3, NULL, datetime({opened} + 1000, 'unixepoch'))",
    )  # fmt: skip
    insert(
        m.LedgerDay, 28, account="'shop'", day="date('now', (1 - i) || ' days')",
        spent="(40 + i * 13 % 37) * 100000000",
    )  # fmt: skip


def add_long_conversation():
    """A full page of transcript: the turns of ten conversations in one."""
    from chat import models as m

    turns = range(1, 21)
    first = m.Turn.objects.get(pk=1).conversation_id
    m.Turn.objects.filter(pk__in=turns).update(conversation=first)
    for model in (m.Message, m.ModelCall, m.ToolCall, m.Review):
        model.objects.filter(turn__in=turns).update(conversation=first)


def prepare():
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.db import connection, transaction

    from chat.stats import rollup

    call_command("migrate", verbosity=0)
    if not User.objects.exists():
        print("Filling the database...", flush=True)
        connection.cursor().execute("PRAGMA cache_size=-400000")
        with transaction.atomic():
            fill()
    add_long_conversation()
    # A running server does this every minute.
    while rollup.advance():
        pass
    reader = User.objects.get_or_create(username="bench", is_staff=True, is_superuser=True)[0]
    # Pages get a connection as a server would open it.
    connection.close()
    return reader


def list_pages(client, path):
    """The list, two choices of each filter (the first and the last) and the searches."""
    yield path
    listing = (getattr(client.get(path), "context_data", None) or {}).get("cl")
    if listing:
        for spec in listing.filter_specs:
            choices = [
                one for one in spec.choices(listing) if "query_string" in one and not one.get("selected")
            ]
            yield from dict.fromkeys(path + one["query_string"] for one in choices[:1] + choices[-1:])
        if listing.search_fields:
            yield from (f"{path}?{urlencode({'q': words})}" for words in SEARCHES)


def hard_pages():
    """Single records, last pages, and filters together, where SQLite could choose the wrong index."""
    from chat.models import Review, ToolCall

    review, call = Review.objects.filter(verdict="").first(), ToolCall.objects.first()
    customer, day = f"customer={SEARCHES[-1]}", call.started_at.date()
    queries = {
        "toolcall/": [
            *(customer, f"{customer}&outcome=ok&name=get_order", f"{customer}&from={day}", f"to={day}"),
            *("outcome=not_yours&name=list_orders", "outcome=running&name=get_order", "p=200"),
            *(f"conversation={call.conversation_id}&outcome=ok", f"outcome=error&from={day}&to={day}"),
        ],
        "conversation/": [
            *(f"{customer}&status=assistant", "status=resolved&topic=other", "p=200", "q=parcel&p=10"),
            *("q=parcel&flagged=yes", f"q=parcel&{customer}", "q=zeppelin&status=assistant", "q=nowhere"),
            *("q=espresso+warehouse", "q=delivery", f"q=parcel&to={day}", "flagged=yes&status=assistant"),
        ],
        "modelcall/": ["purpose=reply&failed=yes", "purpose=title&model=claude-sonnet-5-5"],
        "case/": ["closed=1", "closed=100"],
        "case/1/change/": [""],
        "review/": ["verdict=any", "verdict=any&reason=failed"],
        "reading/": [f"conversation={call.conversation_id}&action=transcript", f"to={day}"],
    }
    yield from (f"/admin/chat/{path}?{query}" for path, some in queries.items() for query in some)
    yield f"/admin/chat/conversation/{call.conversation_id}/change/"
    yield from (f"/admin/chat/review/{review.pk}/change/", f"/admin/chat/toolcall/{call.pk}/change/")


def pages(client, only):
    from django.contrib import admin
    from django.urls import reverse

    from chat.admin.dashboard import PERIODS
    from chat.models import Conversation

    yield from (f"{reverse('admin:chat_dashboard_changelist')}?days={days}" for days in reversed(PERIODS))
    yield reverse("admin:index")
    yield reverse("admin:chat_conversation_change", args=[Conversation.objects.latest("updated_at").pk])
    yield from hard_pages()
    for model in admin.site._registry:
        path = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        if only in path:
            yield from list_pages(client, path)


def measure(client, path):
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    times, work = [], []
    for _ in range(3):
        with CaptureQueriesContext(connection) as queries:
            started, worked_before = time.perf_counter(), time.process_time()
            response = client.get(path, follow=True)
            times.append((time.perf_counter() - started) * 1000)
            work.append((time.process_time() - worked_before) * 1000)
    # The admin answers a filter that it rejects with a redirect to ?e=1.
    worked = response.status_code == 200 and "e" not in response.wsgi_request.GET
    median = statistics.median(times)
    fault = "FAILED" if not worked else "SLOW" if median > LIMIT_MS else ""
    print(
        f"{times[0]:8.0f} {median:9.0f} {statistics.median(work):6.0f} {len(queries):7}  {path} {fault}",
        flush=True,
    )
    return not fault


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="Time only the pages with this in their path.")
    arguments = parser.parse_args()
    os.environ.update(
        DJANGO_SETTINGS_MODULE="chatsite.settings",
        CHAT_DATA_DIR=str(arguments.folder),
        CHAT_ENV_FILE=os.devnull,
        CHAT_PUBLIC_URL="",
        DATABASE_URL="",
    )
    django.setup()
    from django.test import Client

    client = Client(raise_request_exception=False, headers={"host": "localhost"})
    client.force_login(prepare())
    # Loads the URLs and the middleware, which a server does before its first request.
    client.get("/healthz")
    print("first ms median ms CPU ms queries  page")
    results = [measure(client, path) for path in pages(client, arguments.only) if arguments.only in path]
    print(f"{sum(results)} of {len(results)} pages open within {LIMIT_MS} ms.")
    print(f"Load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
