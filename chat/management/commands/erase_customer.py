import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.privacy import erasure, scrubbing, subjects

SWITCHES = {
    "dry_run": "Say what would be erased, and erase nothing.",
    "yes": "Do not ask for confirmation.",
    "staff": "Allow the account to be a member of staff.",
    "vacuum": scrubbing.VACUUM_HELP,
}


class Command(BaseCommand):
    help = "Erase a customer's account, orders and conversations. This cannot be undone."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("customer", help="An email address, a user name, or id:KEY.")
        for name, text in SWITCHES.items():
            parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)

    def handle(self, *args: Any, customer: str, **options: Any) -> None:
        try:
            subject = subjects.find(customer)
        except subjects.PrivacyRefused as refusal:
            raise CommandError(refusal) from None
        if subject.is_staff and not options["staff"]:
            raise CommandError("This is a member of staff. Add --staff to erase them all the same.")
        has = f"{subject} has {erasure.in_words(erasure.counts(subject))}."
        remarks = [erasure.why_account_stays(subject), erasure.which_orders_stay(subject)]
        found = " ".join(filter(None, [has, *remarks]))
        if options["dry_run"]:
            self.stdout.write(f"Dry run, nothing was erased: {found}")
            return
        if not options["yes"] and not (sys.stdin.isatty() and input(f"{found} Type yes to erase: ") == "yes"):
            raise CommandError("Nothing was erased. Confirm it, or add --yes.")
        self.stdout.write(erasure.erase(subject))
        if not scrubbing.scrub(vacuum=options["vacuum"]):
            self.stderr.write(scrubbing.POSTPONED)
