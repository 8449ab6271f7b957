from typing import Any

from django.core.management.base import BaseCommand, CommandError

from chat.help.loading import load_samples
from chat.orders import gateway
from chat.orders.sample import SeedRefused, seed


class Command(BaseCommand):
    help = "Add sample customers, an administrator, orders and help articles to an empty shop."

    def handle(self, *args: Any, **options: Any) -> None:
        if not gateway.uses_our_tables():
            raise CommandError("CHAT_ORDER_SOURCE is set, so the chat would never read the sample orders.")
        try:
            passwords = seed()
        except SeedRefused as refusal:
            raise CommandError(str(refusal)) from None
        load_samples()
        self.stdout.write("The sample shop is ready." if passwords else "The sample accounts already exist.")
        for username, password in passwords.items():
            self.stdout.write(f"  {username:<6} password: {password}")
