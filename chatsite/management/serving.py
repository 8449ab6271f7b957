"""What `serve` and `demo` share."""

import os
import socket
import threading

from django.conf import settings
from django.core.management import CommandError

from chat.conf import conf

# After the drain, for a mail or a tool that is under way.
EXIT_SECONDS = 5


def listen(host: str, port: int) -> socket.socket:
    # Imported late: daphne installs its reactor on import, which other commands must not pay for.
    from chatsite.server import launcher

    try:
        return launcher.listen(host, port)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from None


def run(listener: socket.socket) -> None:
    from django.db import connections

    from chatsite.asgi import application
    from chatsite.server import tuning
    from chatsite.server.launcher import Server

    settings.CHAT_LOCAL_URL = f"http://127.0.0.1:{listener.getsockname()[1]}"
    conf.cache_clear()
    connections.close_all()
    tuning.tune()
    Server(application, listener, chore=tuning.collect_in_small_steps).run()
    # Python would wait for every thread, and one may hang on a mail server or a shop's system.
    deadline = threading.Timer(EXIT_SECONDS, os._exit, [0])
    deadline.daemon = True
    deadline.start()
