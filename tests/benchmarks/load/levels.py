"""Finds how many streams a server holds."""

import asyncio
import time
from dataclasses import dataclass, field

from tests.benchmarks.load import clients
from tests.benchmarks.load.paced_api import DELTAS, PACE_MS, STAMP, now_us

REPLY_SECONDS = DELTAS * PACE_MS / 1000
STEADY_SECONDS = 10
MAX_LAG_MS, MAX_FIRST_TEXT_MS = 250, 500


def percentile(values, share):
    return sorted(values)[int(len(values) * share)] if values else float("inf")


@dataclass
class Level:
    streams: int
    lags: list[float] = field(default_factory=list)
    first_texts: list[float] = field(default_factory=list)
    broken: int = 0
    server_cpu: float = 0
    driver_cpu: float = 0
    measuring: bool = False
    over: bool = False

    @property
    def holds(self):
        return (
            not self.broken
            and percentile(self.lags, 0.99) <= MAX_LAG_MS
            and percentile(self.first_texts, 0.99) <= MAX_FIRST_TEXT_MS
            # A server that makes its clients wait between replies is not holding that many streams.
            and len(self.lags) >= 0.9 * self.streams * STEADY_SECONDS * 1000 / PACE_MS
        )

    def __str__(self):
        return (
            f"{self.streams:5} streams: {'holds' if self.holds else 'fails'}, "
            f"lag p50 {percentile(self.lags, 0.5):.0f} p99 {percentile(self.lags, 0.99):.0f} ms, "
            f"first text p99 {percentile(self.first_texts, 0.99):.0f} ms, {self.broken} broken, "
            f"{len(self.lags) // STEADY_SECONDS} deltas/s, "
            f"server CPU {self.server_cpu:.0%}, driver {self.driver_cpu:.0%}"
        )


async def ask_again_and_again(client, level, delay):
    await asyncio.sleep(delay)
    async with client:
        while not level.over:
            asked, seen = now_us(), set()
            async for piece in client.ask("What can you tell me?"):
                arrived = now_us()
                for number, sent in STAMP.findall(piece):
                    # A page is sent a block again when it is finished.
                    if number not in seen and int(sent) >= asked:
                        if level.measuring:
                            level.lags.append((arrived - int(sent)) / 1000)
                            if not seen:
                                level.first_texts.append((arrived - asked) / 1000)
                        seen.add(number)
            level.broken += len(seen) != DELTAS


async def measure(server, make_client, shoppers):
    """Starts are spread over one reply's length. Measuring begins when all are past their first reply."""
    level = Level(len(shoppers))
    async with clients.session() as http:
        # An open port is not yet a ready server, and clients that waited for it would stay in a bunch.
        async with make_client(http, server.url, shoppers[0]) as client:
            async for _ in client.ask("Warm up deltas=2"):
                pass
        tasks = [
            asyncio.create_task(
                ask_again_and_again(
                    make_client(http, server.url, shopper), level, REPLY_SECONDS * place / len(shoppers)
                )
            )
            for place, shopper in enumerate(shoppers)
        ]
        await asyncio.sleep(2 * REPLY_SECONDS + 4)
        level.measuring, before = True, (server.cpu_seconds(), time.process_time())
        await asyncio.sleep(STEADY_SECONDS)
        level.measuring, level.over = False, True
        level.server_cpu = (server.cpu_seconds() - before[0]) / STEADY_SECONDS
        level.driver_cpu = (time.process_time() - before[1]) / STEADY_SECONDS
        finished, stuck = await asyncio.wait(tasks, timeout=REPLY_SECONDS + 4)
        for task in stuck:
            task.cancel()
        errors = [task.exception() for task in finished if task.exception()]
        if errors:
            print(f"      first error: {errors[0]!r:.200}")
        level.broken += len(stuck) + len(errors)
        await asyncio.gather(*stuck, return_exceptions=True)
    return level


def most_streams(try_level, guess):
    """Grows from a guess until a level fails, then halves the gap until it is under 7%."""
    held, failed, streams = 0, None, guess
    while True:
        level = try_level(streams)
        print(f"  {level}", flush=True)
        held, failed = (streams, failed) if level.holds else (held, streams)
        if failed and failed - held <= max(4, held * 0.07):
            return held
        streams = (held + failed) // 2 if failed and held else int(streams * (0.88 if failed else 1.13))
