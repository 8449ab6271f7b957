import json
import os
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command

from chat.claude.client import api_key
from chat.conf import conf
from chat.help.loading import load_samples
from chat.orders.sample import seed
from chat.simulator import Simulator
from chatsite.environment import private_file
from chatsite.management import serving

SECONDS_PER_WORD = 0.04
ROLES = {"dana": 'customer; ask "Where is A-1042?"', "omar": "another customer", "admin": "staff, at /admin/"}


class Command(BaseCommand):
    help = "Try Orderline on this machine, with sample customers and a data folder of its own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--import", dest="orders_file", metavar="FILE", help="Also import this order file."
        )

    def handle(self, *, port: int, orders_file: str | None, **options: Any) -> None:
        if not getattr(settings, "IS_DEMO", False):
            raise CommandError("Start the demo as `orderline demo`, so that it cannot touch a real database.")
        listener = serving.listen("127.0.0.1", port)
        call_command("migrate", verbosity=0)
        passwords = self._seed_once()
        if orders_file:
            call_command("import_orders", orders_file)
        if not api_key():
            simulator = Simulator(pace=SECONDS_PER_WORD, record=False).start()
            os.environ.update(ANTHROPIC_API_KEY="simulated", ANTHROPIC_BASE_URL=simulator.url)
            settings.CHAT_SIMULATED = True
            conf.cache_clear()

        self.stdout.write(f"\nOrderline is running at http://127.0.0.1:{listener.getsockname()[1]}/\n\n")
        for username, password in passwords.items():
            self.stdout.write(f"  {username:6} {password}   {ROLES[username]}")
        self.stdout.write(
            "\nReplies are simulated. Set ANTHROPIC_API_KEY to talk to Claude."
            if conf().simulated
            else f"\nReplies come from {conf().model} and are billed to your key."
        )
        self.stdout.flush()
        serving.run(listener)

    def _seed_once(self) -> dict[str, str]:
        # Kept in the clear, for the owner only, because they are printed at every start.
        logins = private_file(settings.DATA_DIR / "logins.json")
        if not logins.read_text():
            logins.write_text(json.dumps(seed()))
            load_samples()
        return json.loads(logins.read_text())  # type: ignore[no-any-return]
