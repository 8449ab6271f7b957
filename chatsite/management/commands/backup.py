from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from chatsite.backups import steps


class Command(BaseCommand):
    help = "Write the database and the generated secret key to one file. Safe while the server runs."
    # A wrong setting elsewhere must not stop the night's backup.
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="It is replaced only by a complete backup.")

    def handle(self, *, file: str, verbosity: int, **options: Any) -> None:
        manifest = steps.back_up(Path(file))
        if verbosity:
            key = "and the secret key" if manifest.secret_key else "without SECRET_KEY, which you keep"
            self.stdout.write(f"{file} has the {manifest.kind} database {key}.")
