"""The `orderline` command, which is also `manage.py`."""

import os
import sys
from importlib.metadata import version

USAGE = """\
Usage: orderline COMMAND [OPTIONS]

A self-hosted support chat for online shops.

  demo             Try it on this machine, with sample customers. Needs no key
  migrate          Create or upgrade the database
  createsuperuser  Make a staff account
  import_orders    Read the shop's orders from a CSV or xlsx file
  load_articles    Read help articles from a folder of Markdown files
  check_live       Say what the shop still needs to go live
  serve            Run the production server
  backup           Write the database and the secret key to one file
  restore          Read such a file into an empty database

`orderline COMMAND --help` gives a command's options, and `orderline help` lists every command.
Settings come from the environment, or from .env in the working folder."""


def main() -> None:
    command = sys.argv[1] if sys.argv[1:] else "--help"
    # These two come before the settings, which would make a data folder.
    if command in ("--help", "-h"):
        print(USAGE)
    elif command in ("--version", "version"):
        print(f"Orderline {version('orderline')}")
    else:
        _run(command)


def _run(command: str) -> None:
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    # The demo must never touch a real shop's database, so it has settings of its own.
    if command == "demo":
        os.environ["DJANGO_SETTINGS_MODULE"] = "chatsite.demo_settings"
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "chatsite.settings")
    try:
        # Django would swallow a bad setting, and then say that our commands are unknown.
        if not any(argument.startswith("--settings") for argument in sys.argv):
            settings.INSTALLED_APPS  # noqa: B018
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
