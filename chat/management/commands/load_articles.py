from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.help.loading import LoadRefused, load

SWITCHES = {
    "dry_run": "Check the files and report, but write nothing.",
    "overwrite": "Replace articles that were edited in the admin.",
    "unpublish_missing": "Make drafts of articles that were loaded earlier and have no file in this folder.",
}


class Command(BaseCommand):
    help = "Load a folder of Markdown files as help articles. It is safe to repeat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)
        for name, text in SWITCHES.items():
            parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        try:
            summary = load(folder, **{name: options[name] for name in SWITCHES})
        except LoadRefused as refusal:
            raise CommandError(f"Nothing was written.\n{refusal}") from None
        counts = ", ".join(f"{count} {outcome}" for outcome, count in summary.counts.items())
        self.stdout.write(
            f"{'Dry run, nothing was written' if options['dry_run'] else 'Articles'}: {counts}."
        )
        for note in summary.notes:
            self.stdout.write(note)
        for line in summary.skipped:
            self.stderr.write(line)
