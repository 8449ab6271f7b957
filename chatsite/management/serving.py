"""What `serve` and `demo` share."""

import socket

from django.core.management import CommandError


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
    from chatsite.server.launcher import Server

    connections.close_all()
    Server(application, listener).run()
