import os
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.orders.gateway import OrdersUnavailable
from chat.privacy import export, subjects


class Command(BaseCommand):
    help = "Write all that is stored about a customer, staff's notes included, to a new ZIP file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("customer", help="An email address, a user name, or id:KEY.")
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, customer: str, file: Path, **options: Any) -> None:
        try:
            subject = subjects.find(customer)
            with open(file, "xb", opener=partial(os.open, mode=0o600)) as opened:
                export.for_staff(subject, opened)
        except OrdersUnavailable:
            file.unlink()
            raise CommandError(export.NO_ORDERS) from None
        except (subjects.PrivacyRefused, OSError) as error:
            raise CommandError(error) from None
        self.stdout.write(f"Wrote {file}.")
