import asyncio
from typing import Any

from django.core.management import BaseCommand, CommandError

from chat.claude.client import base_url
from chat.claude_check import check_claude


class Command(BaseCommand):
    help = "Make one small streamed call with a tool round, and report on it. The call is billed."

    def handle(self, **options: Any) -> None:
        report = asyncio.run(check_claude())
        if report.problem:
            raise CommandError(report.problem)
        self.stdout.write(f"{report.calls[0].model} at {base_url()} streams and calls tools.")
        if report.simulated:
            self.stdout.write("That is the simulator, not Claude.")
        for call in report.calls:
            name = "Tool call" if call.response.stop_reason == "tool_use" else "Answer"
            usage = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in call.usage().items())
            self.stdout.write(
                f"{name}: first token after {call.first_token or 0:.2f} s, "
                f"done after {call.seconds:.2f} s; {usage}"
            )
        self.stdout.write(f"Cost: US${sum(call.cost() for call in report.calls):.6f}")
