"""Works on one large upload. As a process of its own, it takes neither the server's memory nor its GIL."""

import pickle
import sys

import django
from django.conf import settings


def main() -> None:
    sys.path[:], databases, upload_id, run = pickle.load(sys.stdin.buffer)
    settings.DATABASES = databases  # the server's, whatever the settings would work out a second time
    django.setup()
    from chat.orders.importing.memory import rare_collections
    from chat.orders.uploads import work

    with rare_collections():
        work(upload_id, run)


if __name__ == "__main__":
    main()
