from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.models import Reading
from chat.privacy import subjects, tombstones

RISK = "Imports will bring those customers back, unless you first take their orders out of the shop's files."


class Command(BaseCommand):
    help = f"Forget the erasures that were made under a SECRET_KEY that is lost. {RISK}"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--yes", action="store_true", help="Do it. Without this, they are only counted.")

    def handle(self, *args: Any, yes: bool, **options: Any) -> None:
        lost = tombstones.unreadable()
        dates = sorted(moment.date() for moment in lost.values_list("erased_at", flat=True))
        if not dates:
            self.stdout.write("Nothing to forget: the key of every erasure is known.")
            return
        found = f"{len(dates):,} order numbers and addresses, erased from {dates[0]} to {dates[-1]}"
        if not yes:
            raise CommandError(f"The key is missing for {found}. {RISK} Add --yes to forget them.")
        subjects.record(None, Reading.Action.ERASURE, f"Forgot {found}, as their key was lost")
        lost.delete()
        self.stdout.write(f"Forgot {found}. {RISK}")
