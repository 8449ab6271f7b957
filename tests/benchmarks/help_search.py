"""Times the help search at 5,000 articles and, on request, the transcript search.

python -m tests.benchmarks.help_search [--messages 1000000] [--postgres]
"""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.load import shop

LIMIT_MS = 20
ARTICLES = 5000
# The most frequent words of the generated text.
SHOP_WORDS = "order item delivery return day refund parcel payment card shipping address account warranty"
QUESTIONS = {
    "one very common word": "order",
    "common words only": "Can I return an item and get a refund to my card?",
    "a rare word among common ones": "Is there a warranty on delivery of my {rare} order?",
    "a long question": "Hello, I ordered a {rare} and a {middling} ten days ago, paid by card, and the "
    "parcel went to my old address. Can you change the shipping address on my account or refund the payment?",
    "nothing found": "What is the meaning of life?",
}
TRANSCRIPT_SEARCHES = ("order", "warranty refund", '"return day"', "A-54321", "订单", "zeppelin")


class Writer:
    """Words as frequent as in real text: the nth most common has a share of 1/n."""

    def __init__(self):
        self.random = random.Random(1)
        syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
        made_up = ["".join(self.random.choices(syllables, k=3)) for _ in range(20_000)]
        self.words = SHOP_WORDS.split() + made_up
        self.weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(self.words))))

    def text(self, length):
        return " ".join(self.random.choices(self.words, cum_weights=self.weights, k=length))


def timed(function, arguments):
    """The median and the 95th percentile, in ms."""
    times = []
    for argument in arguments:
        started = time.perf_counter()
        function(argument)
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]


def settle():
    """What autovacuum does soon after a load."""
    from django.db import connection

    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")


def time_articles(writer):
    from chat.help.loading import load
    from chat.help.search import search
    from chat.models import Passage

    with tempfile.TemporaryDirectory() as folder:
        for number in range(ARTICLES):
            sections = 20 if number % 50 == 0 else writer.random.randint(1, 4)
            body = "\n\n".join(f"## {writer.text(3)}\n\n{writer.text(80)}" for _ in range(sections))
            Path(folder, f"{number}.md").write_text(f"# {writer.text(4)}\n\n{body}")
        started = time.perf_counter()
        load(Path(folder))
    seconds = time.perf_counter() - started
    settle()
    print(f"{ARTICLES} articles, {Passage.objects.count()} passages, loaded in {seconds:.0f} s")
    slowest = 0
    for name, question in QUESTIONS.items():
        asked = [
            question.format(rare=writer.words[5000 + n], middling=writer.words[200 + n]) for n in range(40)
        ]
        assert bool(search(asked[0])) == (name != "nothing found")
        median, high = timed(search, asked)
        print(f"{name:32} median {median:6.1f} ms   95% {high:6.1f} ms")
        slowest = max(slowest, median)
    return slowest


def time_messages(writer, count):
    from chat.fulltext import search_messages
    from chat.models import Conversation, Message
    from tests.support.cast import make_user

    conversation = Conversation.objects.create(customer=make_user("dana"))
    for start in range(0, count, 10_000):
        Message.objects.bulk_create(
            Message(conversation=conversation, text=f"{writer.text(20)} A-{n} {'我的订单' * (n % 100 == 0)}")
            for n in range(start, min(start + 10_000, count))
        )
    settle()
    print(f"{count} messages, the newest 50 that match")
    for typed in TRANSCRIPT_SEARCHES:
        median, _ = timed(
            lambda typed: list(search_messages(Message.objects.order_by("-pk"), typed)[:50]), [typed] * 5
        )
        print(f"{typed:32} median {median:6.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=0)
    with shop.on_either_database(parser) as arguments:
        writer = Writer()
        slowest = time_articles(writer)
        if arguments.messages:
            time_messages(writer, arguments.messages)
    sys.exit(f"Over {LIMIT_MS} ms" if slowest > LIMIT_MS else 0)


if __name__ == "__main__":
    main()
