from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from chat.claude.client import api_key
from chatsite.management import serving


class Command(BaseCommand):
    help = "Run the production server."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default="127.0.0.1")

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        if not api_key():
            raise CommandError(
                "ANTHROPIC_API_KEY is not set. Put your key in the environment or in .env, "
                "or try Orderline without one: `orderline demo`."
            )
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise CommandError("The database has unapplied migrations. Run `orderline migrate` first.")
        listener = serving.listen(host, port)
        self.stdout.write(f"Orderline is listening on http://{host}:{listener.getsockname()[1]}/")
        self.stdout.flush()
        serving.run(listener)
