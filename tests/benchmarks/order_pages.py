"""Times the admin's order list, searches and filters, in a scratch database.

.venv/bin/python -m tests.benchmarks.order_pages [--orders 100000]
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import django
from django.core.management import call_command

from tests.benchmarks.import_orders import rows, write

MAX_MILLISECONDS = 300
PAGES = [
    "",
    "?p=10",
    "?o=5",
    "?status__exact=shipped",
    "?carrier=UPS",
    "?owner=no",
    "?q=A-100042",
    "?q=customer77@example.com",
    "?q=Product+1234",
    "?q=product",
    "?q=1Z0000000000000077",
    "1/change/",
]


def measure(client, page):
    started, cpu = time.perf_counter(), time.process_time()
    assert client.get(f"/admin/chat/order/{page}", headers={"host": "localhost"}).status_code == 200
    return (time.perf_counter() - started) * 1000, (time.process_time() - cpu) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=100_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(CHAT_DATA_DIR=folder, CHAT_ENV_FILE=os.devnull, DATABASE_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "chatsite.settings"
        django.setup()
        from django.contrib.auth import get_user_model
        from django.test import Client

        call_command("migrate", verbosity=0)
        write(path := Path(folder, "orders.csv"), rows("orderline", args.orders, shipped=True))
        call_command("import_orders", path)
        client, slowest = Client(), 0
        client.force_login(get_user_model().objects.create_superuser("admin"))
        for page in PAGES:
            wall, cpu = map(statistics.median, zip(*(measure(client, page) for _ in range(5)), strict=True))
            print(f"{page or 'list':<28} {wall:4.0f} ms ({cpu:.0f} ms CPU)", flush=True)
            slowest = max(slowest, wall)
    sys.exit(0 if slowest < MAX_MILLISECONDS else "A target was missed.")


if __name__ == "__main__":
    main()
