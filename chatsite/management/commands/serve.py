from argparse import ArgumentParser
from ipaddress import ip_address
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection

from chat import relay
from chat.claude.client import api_key
from chat.conf import conf
from chatsite.management import readiness, serving
from chatsite.management.workers import supervise


class Command(BaseCommand):
    help = "Run the production server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default="127.0.0.1", help="Any but loopback needs CHAT_PUBLIC_URL.")
        parser.add_argument("--workers", type=int, default=1, help="Processes; more than one needs Redis.")

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        if workers < 1:
            raise CommandError("--workers must be at least 1.")
        if workers > 1 and not relay.is_configured():
            raise CommandError(
                "More than one worker needs Redis, or they could not follow and stop each other's replies. "
                "Set REDIS_URL, or leave out --workers."
            )
        if not api_key():
            raise CommandError(
                "ANTHROPIC_API_KEY is not set. Put your key in the environment or in .env, "
                "or try Orderline without one: `orderline demo`."
            )
        readiness.database()
        listener = serving.listen(host, port)
        if not (conf().public_url or ip_address(listener.getsockname()[0]).is_loopback):
            listener.close()
            raise CommandError(
                f"--host {host} lets other machines connect, but each would get 400 Bad Request, because "
                "CHAT_PUBLIC_URL is not set. Set it to the address that customers use, such as "
                "https://support.example.com."
            )
        self.stdout.write(f"Orderline is listening on http://{host}:{listener.getsockname()[1]}/")
        self.stdout.flush()
        if workers == 1:
            serving.run(listener)
        else:
            connection.close()
            supervise(listener, workers)
