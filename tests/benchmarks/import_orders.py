"""Times an import of generated orders, in a scratch database.

    .venv/bin/python tests/benchmarks/import_orders.py [--orders 100000] [--format shopify] [--xlsx]

Imports a file, the same file again, and one in which every order has changed. Meanwhile a second
connection keeps asking for the write lock, as a chat would. Fails if a target is missed.
"""

import argparse
import csv
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from openpyxl import Workbook

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[2] / "manage.py")]
MAX_SECONDS, MAX_MEGABYTES, MAX_WAIT = 30, 300, 5
HEADERS = {
    "orderline": "order_id,email,status,placed_at,currency,total,carrier,tracking_number,"
    "item,quantity,unit_price",
    "shopify": "Name,Email,Financial Status,Fulfillment Status,Created at,Currency,Total,"
    "Lineitem name,Lineitem quantity,Lineitem price",
    "woocommerce": "order_number,billing_email,status,order_date,order_currency,order_total,"
    "line_item_1,line_item_2,line_item_3",
}


def rows(format, count, shipped):
    """Two items an order and two orders a customer, on average."""
    yield HEADERS[format].split(",")
    chance = random.Random(1)
    products = [(f"Product {n}", chance.randrange(100, 20000) / 100) for n in range(2000)]
    for n in range(count):
        who = [f"A-{100000 + n}", f"customer{chance.randrange(count // 2 + 1)}@example.com"]
        placed = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=97 * n)
        items = [(name, chance.randint(1, 3), price) for name, price in chance.sample(products, 1 + n % 3)]
        facts = [f"{placed:%Y-%m-%d %H:%M:%S %z}", "USD", round(sum(q * price for _, q, price in items), 2)]
        if format == "woocommerce":
            packed = [f"name:{name}|quantity:{q}|total:{q * price:.2f}" for name, q, price in items]
            yield [*who, "completed" if shipped else "processing", *facts, *packed, *[""] * (3 - len(items))]
        elif format == "shopify":
            yield [*who, "paid", "fulfilled" if shipped else "unfulfilled", *facts, *items[0]]
            yield from ([*who, "", "", facts[0], "", "", *item] for item in items[1:])
        else:
            status, parcel = ("shipped", ["UPS", f"1Z{n:016}"]) if shipped else ("processing", ["", ""])
            yield from ([*who, status, *facts, *parcel, *item] for item in items)


def write(path, table):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
        return
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in table:
        sheet.append(row)
    book.save(path)


def measure(label, path, env):
    started, longest_wait = time.monotonic(), 0
    process = subprocess.Popen([*MANAGE, "import_orders", path], env=env, stdout=subprocess.DEVNULL)
    with closing(
        sqlite3.connect(path.parent / "orderline.sqlite3", timeout=60, isolation_level=None)
    ) as chat:
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            asked = time.monotonic()
            chat.executescript("BEGIN IMMEDIATE; COMMIT")
            longest_wait = max(longest_wait, time.monotonic() - asked)
            time.sleep(0.05)
    _, status, usage = ended
    seconds, megabytes = time.monotonic() - started, usage.ru_maxrss / 1024
    print(
        f"{label:<10} {seconds:5.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s CPU), {megabytes:.0f} MB, "
        f"longest wait for the write lock {longest_wait:.1f} s",
        flush=True,
    )
    return not status and seconds < MAX_SECONDS and megabytes < MAX_MEGABYTES and longest_wait < MAX_WAIT


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=100_000)
    parser.add_argument("--format", choices=HEADERS, default="orderline")
    parser.add_argument("--xlsx", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"CHAT_DATA_DIR": folder, "CHAT_ENV_FILE": os.devnull, "DATABASE_URL": ""}
        subprocess.run([*MANAGE, "migrate", "-v0"], env=env, check=True)
        path = Path(folder, "orders.xlsx" if args.xlsx else "orders.csv")
        write(path, rows(args.format, args.orders, shipped=False))
        met = [measure("new", path, env), measure("unchanged", path, env)]
        write(path, rows(args.format, args.orders, shipped=True))
        met.append(measure("changed", path, env))
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
