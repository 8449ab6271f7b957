from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from chat.simulator import serve_forever


class Command(BaseCommand):
    help = "Serve a stand-in for the Messages API on loopback. It answers by simple rules and is not Claude."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8001)
        parser.add_argument("--pace", type=float, default=0.04, help="Seconds between words.")

    def handle(self, *, port: int, pace: float, **options: Any) -> None:
        try:
            serve_forever(port, pace)
        except OSError as error:
            raise CommandError(
                f"Cannot listen on port {port}: {error}. Choose another with --port."
            ) from None
