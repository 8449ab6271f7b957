from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.models import Scrub
from chat.privacy import retention, scrubbing
from chat.privacy.erasure import in_words

MAX_DAYS = 36_500


class Command(BaseCommand):
    help = "Erase conversations in which nothing has happened for so many days. Open cases and orders stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--older-than", type=int, required=True, metavar="DAYS")
        parser.add_argument("--dry-run", action="store_true", help="Count, and erase nothing.")
        parser.add_argument("--vacuum", action="store_true", help=scrubbing.VACUUM_HELP)

    def handle(self, *args: Any, older_than: int, dry_run: bool, vacuum: bool, **options: Any) -> None:
        if not 1 <= older_than <= MAX_DAYS:
            raise CommandError(f"--older-than takes 1 to {MAX_DAYS:,} days.")
        cases = retention.open_cases(older_than).count()
        kept = f" Kept until resolved: {in_words({'open cases': cases})}." if cases else ""
        if dry_run:
            found = in_words(retention.preview(older_than))
            self.stdout.write(f"Dry run, nothing was erased: {found}.{kept}")
            return
        self.stdout.write(f"Erased {in_words(retention.apply(older_than))}.{kept}")
        if (vacuum or Scrub.objects.exists()) and not scrubbing.scrub(vacuum=vacuum):
            self.stderr.write(scrubbing.POSTPONED)
