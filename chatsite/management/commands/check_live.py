from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.management import BaseCommand, CommandError

from chat import relay
from chatsite.management import readiness


class Command(BaseCommand):
    help = "Say what the shop still needs to go live. Sends a test mail and makes a small billed call."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--mail-to", metavar="ADDRESS", help="For the test mail, instead of the staff.")

    def handle(self, *, mail_to: str | None, **options: Any) -> None:
        self.missing: list[str] = []
        self._try("Public URL", readiness.public_url)
        if relay.is_configured():
            self._try("Redis", readiness.redis)
        has_database = self._try("Database", readiness.database)
        needing_it: dict[str, Callable[[], str]] = {
            "Claude": readiness.claude,
            "Staff": readiness.staff,
            "Mail": partial(readiness.outgoing_mail, mail_to),
            "Orders": readiness.orders,
            "Articles": readiness.articles,
        }
        for name, check in needing_it.items():
            if has_database:
                self._try(name, check)
            else:
                self._say("skipped", name, "needs the database")
        if self.missing:
            raise CommandError(f"Not ready to go live: {', '.join(self.missing)}.")
        self.stdout.write("Ready to go live.")

    def _try(self, name: str, check: Callable[[], str]) -> bool:
        try:
            self._say("ok", name, check())
        except CommandError as problem:
            self._say("MISSING", name, str(problem))
            self.missing.append(name)
        return name not in self.missing

    def _say(self, verdict: str, name: str, details: str) -> None:
        self.stdout.write(f"{verdict:8} {name:11} {' '.join(details.split())}")
