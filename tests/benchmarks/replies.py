"""One customer on an idle server: time to the first word, prefetch, long replies and long conversations.

python -m tests.benchmarks.replies
"""

import shutil
import time
from statistics import median

import uvloop
from playwright.sync_api import sync_playwright

from tests.benchmarks.load import clients, servers, shop
from tests.benchmarks.load.paced_api import STAMP, now_us
from tests.benchmarks.load.report import Report

INTERFACES = {"socket": clients.PageSocket, "sse": clients.ApiStream}
ROUNDS = 30


async def timed(client, text, marker=None):
    """Milliseconds to the marker, or else the first word, and to the end; and the size of what came."""
    start, first, size = now_us(), None, 0
    async for piece in client.ask(text):
        size += len(piece.encode())
        if first is None and (marker in piece if marker else STAMP.search(piece)):
            first = (now_us() - start) / 1000
    return first, (now_us() - start) / 1000, size


async def first_word(report, http, server):
    """The paced API answers at once, so all of this time is ours."""
    for name, make in INTERFACES.items():
        for earlier, target in ((0, 25), (200, 50), (500, None)):
            times = []
            for shopper in shop.shoppers(ROUNDS):
                conversation, last_id = shop.long_conversation(shopper, earlier)
                client = make(http, server.url, shopper, conversation)
                client.after = last_id
                async with client:
                    await client.settle()
                    times.append((await timed(client, "Hello deltas=2 pace=1"))[0])
            report.add(f"first word, {name}, {earlier} earlier messages", median(times), "ms", target)


async def prefetch(report, http, server):
    [shopper] = shop.shoppers(1)
    shop.give_order(shopper, "A-1042")
    results = {}
    for question in ("Where is A-1042?", "Where is my parcel?"):
        runs = []
        for _ in range(5):
            async with clients.PageSocket(http, server.url, shopper) as client:
                await client.settle()
                runs.append(await timed(client, f"{question} wait=1000 deltas=2 pace=1", "Trail shoes"))
        results[question] = median(run[0] for run in runs), median(run[1] for run in runs)
    (card, answer), (_, looped) = results.values()
    report.add("card after naming an order", card, "ms", 100)
    report.add("answer with prefetch, model takes 1 s a call", answer, "ms")
    report.add("answer through the tool loop", looped, "ms")
    report.add("the one over the other", answer / looped, "", 0.55)


async def long_replies(report, http, server):
    for name, make in INTERFACES.items():
        for shape in ("paragraph", "table", "code", "prose"):
            costs = []
            for deltas in (1000, 10_000):
                async with make(http, server.url, shop.shoppers(1)[0]) as client:
                    await timed(client, "Warm up deltas=2")
                    await client.settle()
                    before = server.cpu_seconds()
                    _, _, size = await timed(client, f"deltas={deltas} pace=1 shape={shape}")
                    costs.append((size, server.cpu_seconds() - before))
            (few_bytes, few_cpu), (many_bytes, many_cpu) = costs
            label = f"10,000 tokens over 1,000, {name}, {shape}"
            report.add(f"{label}: bytes ({many_bytes / 1000:.0f} kB)", many_bytes / few_bytes, "x", 12)
            report.add(f"{label}: CPU ({many_cpu * 1000:.0f} ms)", many_cpu / few_cpu, "x", 14)


async def long_conversations(report, http, server):
    for messages in (2, 40, 500):
        [shopper] = shop.shoppers(1)
        conversation, _ = shop.long_conversation(shopper, messages)
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            async with http.get(f"{server.url}/c/{conversation}/", headers=shopper.headers) as response:
                assert response.status == 200 and "Earlier answer" in await response.text()
            times.append((time.perf_counter() - start) * 1000)
        report.add(f"page of a conversation with {messages} messages", median(times), "ms")


def in_a_browser(report, server):
    from tests.support.clients import session_cookie

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for messages in (2, 40, 500):
            [shopper] = shop.shoppers(1)
            conversation, _ = shop.long_conversation(shopper, messages)
            page = browser.new_page()
            page.context.add_cookies(
                [{"name": "sessionid", "value": session_cookie(shopper.user), "url": server.url}]
            )
            opening = []
            for _ in range(7):
                start = time.perf_counter()
                page.goto(f"{server.url}/c/{conversation}/")
                opening.append((time.perf_counter() - start) * 1000)
            box, typed = page.get_by_role("textbox", name="Message"), "Where is the parcel? " * 10
            start = time.perf_counter()
            box.press_sequentially(typed)
            report.add(
                f"Chromium, {messages} messages: a key",
                (time.perf_counter() - start) * 1000 / len(typed),
                "ms",
            )
            report.add(f"Chromium, {messages} messages: opening", median(opening), "ms")
            page.close()


async def measure(report, server):
    async with clients.session() as http:
        for part in (first_word, prefetch, long_replies, long_conversations):
            await part(report, http, server)


def main():
    shop.open_shop()
    report = Report()
    with servers.paced_api(), servers.orderline() as server:
        uvloop.run(measure(report, server))
        in_a_browser(report, server)
    return report.missed


if __name__ == "__main__":
    raise SystemExit(main())
