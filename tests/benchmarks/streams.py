"""Streams held on one core: Orderline beside Chainlit and a plain Channels consumer.

python -m tests.benchmarks.streams [--only socket] [--level 300]
"""

import argparse
from functools import partial

import uvloop

from tests.benchmarks.load import clients, levels, servers, shop

# The server, its client, and the level to try first.
CONTENDERS = {
    "chainlit": (servers.chainlit, clients.ChainlitSocket, 60),
    "plain": (servers.plain_consumer, clients.PlainSocket, 85),
    "socket": (servers.orderline, clients.PageSocket, 340),
    "sse": (servers.orderline, clients.ApiStream, 360),
}
TARGETS = {"chainlit": 7, "plain": 2.5}


def try_level(start_server, client, streams):
    """On a fresh server, so that an overloaded level leaves nothing behind."""
    shoppers = shop.shoppers(streams)
    with start_server() as server:
        level = uvloop.run(levels.measure(server, client, shoppers))
    shop.abandon_turns()
    return level


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CONTENDERS, nargs="+", default=CONTENDERS)
    parser.add_argument("--level", type=int, help="Try this many streams only.")
    arguments = parser.parse_args()
    shop.open_shop()
    held = {}
    with servers.paced_api():
        for name in arguments.only:
            start_server, client, guess = CONTENDERS[name]
            print(name, flush=True)
            if arguments.level:
                print(f"  {try_level(start_server, client, arguments.level)}")
            else:
                held[name] = levels.most_streams(partial(try_level, start_server, client), guess)
    print(*(f"{name}: {streams} streams" for name, streams in held.items()), sep="\n")
    missed = False
    for ours in sorted(held.keys() - TARGETS):
        for theirs in sorted(held.keys() & TARGETS):
            print(f"{ours} / {theirs}: {held[ours] / held[theirs]:.1f} (target {TARGETS[theirs]})")
            missed |= held[ours] < TARGETS[theirs] * held[theirs]
    return missed


if __name__ == "__main__":
    raise SystemExit(main())
