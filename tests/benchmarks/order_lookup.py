"""Times the whole get_order tool function among 1,000,000 orders in our own tables.

python -m tests.benchmarks.order_lookup [--orders 1000000] [--postgres]
"""

import argparse
import random
import statistics
import sys
import time
from uuid import uuid4

from tests.benchmarks.load import shop

LIMIT_MS = 5
CUSTOMERS = 1000
REGULARS_ORDERS = 1000
CALLS = 300


def fill(count):
    """Customer 1 has 1,000 orders, spread over the table, and customer 2 has five."""
    from django.contrib.auth import get_user_model
    from django.db import connection, transaction

    users = get_user_model()
    users.objects.bulk_create(users(pk=pk, username=f"c{pk}") for pk in range(1, CUSTOMERS + 3))
    owner = (
        f"CASE WHEN i % {count // REGULARS_ORDERS} = 0 THEN 1 WHEN i % {count // 5} = 1 THEN 2 "
        f"ELSE 3 + i % {CUSTOMERS} END"
    )
    when = "'2026-01-01 10:00:00'"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) "
            "INSERT INTO chat_order (id, number, key, customer_id, email, status, source_status, currency, "
            "total, placed_at, updated_at, stated_at) SELECT i, 'A-' || (i + 1000000), 'A' || (i + 1000000), "
            f"{owner}, '', 'shipped', '', 'USD', 39.98, {when}, {when}, {when} FROM n"
        )
        for name in ("Trail shoes", "Socks"):
            cursor.execute(
                "INSERT INTO chat_orderitem (order_id, name, sku, quantity, unit_price, fulfilment) "
                f"SELECT id, '{name}', '', 1, 19.99, '' FROM chat_order"
            )
        cursor.execute(
            "INSERT INTO chat_shipment (order_id, carrier, tracking_number) "
            "SELECT id, 'UPS', '1Z' || id FROM chat_order"
        )
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # As autovacuum does soon after an import. Until then, an index cannot answer by itself.
            cursor.execute("VACUUM ANALYZE")
    return users.objects.filter(pk__in=[1, 2]).order_by("-pk")


def measure(customer, numbers, outcome):
    from chat.tools import ToolContext
    from chat.tools.get_order import GetOrder, run

    times, cpu = [], []
    for number in random.Random(1).choices(numbers, k=CALLS):
        started, used = time.perf_counter(), time.process_time()
        result = run(ToolContext(customer, uuid4(), 1), GetOrder(order_id=number))
        times.append((time.perf_counter() - started) * 1000)
        cpu.append((time.process_time() - used) * 1000)
        assert result.outcome == outcome, (number, result)
    return statistics.median(times), *(statistics.quantiles(one, n=20)[-1] for one in (times, cpu))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=1_000_000)
    slowest = 0
    with shop.on_either_database(parser) as arguments:
        from chat.models import Order

        numbers = Order.objects.values_list("number", flat=True)
        for customer in fill(arguments.orders):
            own = list(numbers.filter(customer=customer))
            cases = {
                "found": (own, "ok"),
                "found by its digits": ([number[2:] for number in own], "ok"),
                "missing": ([f"B{number[1:]}" for number in own], "not_found"),
                "foreign": (list(numbers.filter(customer=10)[:CALLS]), "not_yours"),
            }
            for case, (typed, outcome) in cases.items():
                median, high, cpu = measure(customer, typed, outcome)
                print(
                    f"{len(own):>5} orders, {case:<20} median {median:.2f} ms, p95 {high:.2f} ({cpu:.2f} CPU)"
                )
                slowest = max(slowest, median)
    sys.exit(0 if slowest < LIMIT_MS else "A target was missed.")


if __name__ == "__main__":
    main()
