from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from tqdm import tqdm

from chat.models import OrderStatus
from chat.orders import gateway, uploads
from chat.orders.importing import ImportOptions, ImportRefused
from chat.orders.importing.dates import DATE_ORDERS, aware
from chat.orders.importing.files import apply_import, plan_import
from chat.orders.importing.memory import rare_collections
from chat.orders.importing.numbers import DECIMAL_MARKS
from chat.orders.importing.options import KEEP_CHOICES, SWITCHES, flag, read_pair
from chat.orders.importing.summary import listed, summarise


def pair(choices: Sequence[str]) -> Callable[[str], tuple[str, str]]:
    def parse(argument: str) -> tuple[str, str]:
        try:
            return read_pair(argument, choices)
        except ValueError as error:
            raise ArgumentTypeError(error) from None

    return parse


def moment(argument: str) -> datetime | None:
    return aware(datetime.fromisoformat(argument))


class Command(BaseCommand):
    help = "Create and update orders from a CSV or xlsx file: all of them, or none."
    requires_migrations_checks = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--dry-run", action="store_true", help="show what would change, but write nothing"
        )
        for switch, meaning in SWITCHES.items():
            parser.add_argument(flag(switch), action="store_true", help=meaning)
        parser.add_argument("--encoding", default=ImportOptions.encoding, help="if not UTF-8, such as cp1252")
        parser.add_argument("--sheet", help="which sheet of a workbook, if several hold orders")
        parser.add_argument(
            "--exported-at", type=moment, help="such as 2026-03-14T09:30, if not the file's time"
        )
        parser.add_argument("--date-order", choices=DATE_ORDERS, help="how to read 03/04/2026")
        parser.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark, to read 1.234")
        parser.add_argument(
            "--status",
            dest="statuses",
            action="append",
            type=pair(OrderStatus.values),
            metavar="WORD=STATUS",
            help="what one of the shop's own statuses means; repeatable",
        )
        parser.add_argument(
            "--keep",
            action="append",
            type=pair(KEEP_CHOICES),
            metavar="COLUMN=first|last",
            help="which value counts when the rows of one order disagree; repeatable",
        )

    def handle(self, *args: Any, file: Path, dry_run: bool, **given: Any) -> None:
        if not gateway.uses_our_tables():
            raise CommandError("CHAT_ORDER_SOURCE is set, so the chat would never read imported orders.")
        given |= {name: dict(given[name] or []) for name in ("statuses", "keep")}
        options = ImportOptions(**{field.name: given[field.name] for field in fields(ImportOptions)})
        quiet = not (self.stderr.isatty() and given["verbosity"])
        layout = "{desc:<10}{percentage:3.0f}% |{bar}| {elapsed}"
        bar = tqdm(total=1, file=self.stderr._out, disable=quiet, leave=False, bar_format=layout)

        def progress(stage: str, done: float) -> None:
            bar.n = done
            bar.set_description_str(stage)

        try:
            with bar, rare_collections():
                job = plan_import(file, options, progress)
                if not dry_run:
                    apply_import(job, file.name, progress)
                    uploads.forget_old()
        except ImportRefused as refusal:
            raise CommandError(f"{refusal}\nNothing was imported.") from None
        if given["verbosity"]:
            self.stdout.write("\n".join(summarise(job)))
        elif skipped := listed(job.skipped()):
            self.stderr.write("\n".join(skipped))
        if dry_run:
            self.stdout.write("This was a dry run: nothing was written.")
