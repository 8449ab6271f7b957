"""Times card masking and retention, and looks for erased text in SQLite's file.

python -m tests.benchmarks.privacy [conversations]
"""

import os
import sys
import threading
import time
import timeit
from datetime import timedelta

import django


def fill(amount):
    from django.utils import timezone

    from chat.models import Conversation, Message, Photo, ToolCall
    from tests.support.cast import make_user

    customer, now = make_user("dana"), timezone.now()
    made = Conversation.objects.bulk_create(
        Conversation(customer=customer, updated_at=now - timedelta(days=n % 2 * 99)) for n in range(amount)
    )
    said = [(one, f"{'quokka' if n % 2 else 'wombat'}{n} " * (1 + n % 37)) for n, one in enumerate(made)]
    Message.objects.bulk_create(
        Message(conversation=one, role="customer", text=text) for one, text in said for _ in range(10)
    )
    ToolCall.objects.bulk_create(
        ToolCall(conversation=one, round=1, name="get_order", outcome="ok", result=text) for one, text in said
    )
    for n, message in enumerate(Message.objects.values_list("pk", flat=True)[::50]):
        jpeg = (b"numbat" if n * 5 % 2 else b"wombat") * (20_000 + n * 37 % 20_000)
        photo = Photo.objects.create(customer=customer, width=1, height=1, jpeg=jpeg)
        Photo.objects.filter(pk=photo.pk).update(message=message)
    return customer


def keep_writing(waits, done):
    from chat.models import Controls

    while not done.wait(0.02):
        started = time.monotonic()
        Controls(pk=1).save()
        waits.append(time.monotonic() - started)


def time_beside_a_writer(name, work):
    waits, done = [], threading.Event()
    writer = threading.Thread(target=keep_writing, args=(waits, done), daemon=True)
    writer.start()
    started = time.monotonic()
    work()
    done.set()
    writer.join()
    print(f"{name}: {time.monotonic() - started:.1f} s; a writer waited {max(waits):.2f} s at most")


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command
    from django.db import connection

    from chat.privacy import retention, scrubbing
    from chat.privacy.cards import mask
    from tests.privacy.planting import files_holding

    call_command("migrate", verbosity=0)
    customer = fill(int(sys.argv[1]) if sys.argv[1:] else 10_000)
    for text in (
        "Where is my order A-1042? It was due on 5 January.",
        "41 11 11 11 11 11 11 11 " * 333,
        "41 11 11 11 11 11 11 11 " * 3333,
    ):
        seconds = min(timeit.repeat(lambda text=text: mask(text, customer), number=1, repeat=5))
        print(f"Masking {len(text):,} characters: {seconds * 1000:.3f} ms")
    print(f"The file has {os.path.getsize(connection.settings_dict['NAME']) / 1e6:.0f} MB")
    time_beside_a_writer("Retention", lambda: retention.apply(30))
    time_beside_a_writer("Scrub", scrubbing.scrub)
    for name, marker in (("erased text", "quokka"), ("a piece of an erased photo", "numbat")):
        print(f"Files that hold {name}: {len(files_holding(marker))}")


if __name__ == "__main__":
    main()
