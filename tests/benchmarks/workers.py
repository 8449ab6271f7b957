"""What a second worker adds on PostgreSQL and Redis, and what following a reply from it costs.

python -m tests.benchmarks.workers

Nothing is pinned here: workers, PostgreSQL, Redis, the paced API and the driver share all cores.
"""

import asyncio
import os
from contextlib import ExitStack
from functools import partial

import uvloop

from tests.benchmarks.load import clients, levels, servers, shop
from tests.support.services import Postgres, Redis

FOLLOWERS = 100


class Follower(clients.PageSocket):
    """Posts to one worker, and reads the reply on a socket to another."""

    def __init__(self, http, url, shopper, posting_url):
        super().__init__(http, url, shopper)
        self.posting_url = posting_url

    async def ask(self, text):
        address = f"{self.posting_url}/api/conversations/{self.conversation}/messages/"
        headers = {**self.shopper.headers, "Prefer": "respond-async"}
        async with self.http.post(address, json={"text": text}, headers=headers) as response:
            assert response.status == 202, await response.text()
        async for frame in self.watch():
            yield frame


class Group:
    """Several workers as one server. Clients are dealt out in turn, as a balancer would."""

    def __init__(self, workers):
        self.workers, self.dealt = workers, 0

    @property
    def url(self):
        self.dealt += 1
        return self.workers[self.dealt % len(self.workers)].url

    def cpu_seconds(self):
        return sum(worker.cpu_seconds() for worker in self.workers)


def with_workers(count, work, streams):
    shoppers = shop.shoppers(streams)
    with ExitStack() as stack:
        workers = [stack.enter_context(servers.orderline(cores=servers.CORES)) for _ in range(count)]
        level = uvloop.run(work(workers, shoppers))
    shop.abandon_turns()
    return level


async def hold(workers, shoppers):
    return await levels.measure(Group(workers), clients.PageSocket, shoppers)


async def follow(posting_to, workers, shoppers):
    await asyncio.sleep(1)
    reading = Group(workers)
    client = partial(Follower, posting_url=workers[posting_to].url)
    return await levels.measure(
        reading, lambda http, _, shopper: client(http, workers[0].url, shopper), shoppers
    )


def main():
    with Postgres() as postgres, Redis() as redis, servers.paced_api(pinned=False):
        shop.open_shop(DATABASE_URL=postgres.url(), REDIS_URL=redis.url)
        print(f"{os.cpu_count()} cores for everything")
        for count in (1, 2):
            held = levels.most_streams(partial(with_workers, count, hold), 140 + 50 * count)
            print(f"{count} worker(s): {held} streams", flush=True)
        for posting_to, where in enumerate(("the worker that runs it", "the other worker")):
            print(
                f"read on {where}:\n  {with_workers(2, partial(follow, posting_to), FOLLOWERS)}", flush=True
            )


if __name__ == "__main__":
    main()
