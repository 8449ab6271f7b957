"""Memory of idle sockets, and over many replies.

python -m tests.benchmarks.memory
"""

import asyncio
import resource
from contextlib import AsyncExitStack

import uvloop

from tests.benchmarks.load import clients, servers, shop
from tests.benchmarks.load.report import Report

SOCKETS = 5000
REPLIES, BATCHES, CLIENTS = 10_000, 10, 50


async def idle_sockets(report, http, server):
    shoppers = shop.shoppers(SOCKETS)
    async with clients.PageSocket(http, server.url, shoppers[0]) as client:
        await client.settle()
    before = server.megabytes()
    async with AsyncExitStack() as stack:
        listeners = []
        for shopper in shoppers:
            client = await stack.enter_async_context(clients.PageSocket(http, server.url, shopper))
            # Reading is what answers the server's pings.
            listeners.append(asyncio.create_task(drain(client.socket)))
        cpu = server.cpu_seconds()
        await asyncio.sleep(30)
        assert not any(listener.done() for listener in listeners), "a socket was closed"
        report.add(
            f"each of {SOCKETS} idle sockets", (server.megabytes() - before) * 1000 / SOCKETS, "kB", 60
        )
        report.add("CPU while they idle", (server.cpu_seconds() - cpu) / 30 * 100, "%")
        for listener in listeners:
            listener.cancel()


async def drain(socket):
    async for _ in socket:
        pass


async def many_replies(report, http, server):
    async def visit(make, shopper):
        for _ in range(REPLIES // BATCHES // CLIENTS // 5):
            async with make(http, server.url, shopper) as client:
                for _ in range(5):
                    async for _ in client.ask("Hello deltas=100 pace=1"):
                        pass

    sizes, kinds = [], (clients.PageSocket, clients.ApiStream)
    for _ in range(BATCHES):
        await asyncio.gather(*(visit(kinds[n % 2], one) for n, one in enumerate(shop.shoppers(CLIENTS))))
        sizes.append(server.megabytes())
    print(f"MB after each {REPLIES // BATCHES} replies:", *(f"{size:.0f}" for size in sizes))
    # It wavers with the pace: a reply is kept for half a minute, a closed socket until a full collection.
    report.add("growth after the second batch", (sizes[-1] / sizes[1] - 1) * 100, "%", 10)


async def measure(part, report, server):
    async with clients.session() as http:
        await part(report, http, server)


def main():
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    shop.open_shop()
    report = Report()
    with servers.paced_api():
        for part in (idle_sockets, many_replies):
            with servers.orderline() as server:
                uvloop.run(measure(part, report, server))
    return report.missed


if __name__ == "__main__":
    raise SystemExit(main())
