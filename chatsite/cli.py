"""The `orderline` command, which is also `manage.py`."""

import os
import sys


def main() -> None:
    from django.core.management import execute_from_command_line

    # The demo must never touch a real shop's database, so it has settings of its own.
    if sys.argv[1:2] == ["demo"]:
        os.environ["DJANGO_SETTINGS_MODULE"] = "chatsite.demo_settings"
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
    execute_from_command_line(sys.argv)
