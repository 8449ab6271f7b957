from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from chatsite.backups import steps


class Command(BaseCommand):
    help = "Fill a database that holds no data from a backup, and put back the generated secret key."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="A file that `orderline backup` wrote.")

    def handle(self, *, file: str, verbosity: int, **options: Any) -> None:
        manifest = steps.restore(Path(file))
        if verbosity:
            self.stdout.write(
                f"Restored the backup of {manifest.made_at:%Y-%m-%d %H:%M} UTC. "
                "Run `orderline migrate`, then start or restart every server."
            )
        if steps.uses_other_key(manifest):
            cure = "Unset SECRET_KEY" if manifest.secret_key else "Set SECRET_KEY as it was then"
            self.stderr.write(
                "The backup was made under another secret key. With this one, everybody is signed out and "
                f"imports do not recognise erased orders. {cure}."
            )
