"""Uses a release as a shop would, and keeps its database for `test_formats.py`.

Run it in a checkout of that release: PYTHONPATH=. python PATH/TO/fill.py sqlite|postgres FOLDER
"""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import django
from django.core.management import call_command

from chat.simulator import Simulator
from tests.support.services import Postgres
from tests.support.waiting import until

# The erasure marks in the stored databases were made with it.
DUMMY_KEY = "only for the upgrade test"
ORDERS = """\
order_id,email,status,placed_at,eta,carrier,tracking_number,currency,total,refunded,item,sku,quantity,unit_price
A-1042,dana@example.com,shipped,2026-12-20,2027-01-05,UPS,1Z999AA10123456784,USD,158,14.5,Trail shoes,TS-9,1,129
A-1042,,,,,,,,,,Чайник ☕,,2,14.50
A-1043,dana@example.com,processing,2026-12-28,,,,EUR,12,,Mug,,1,12
B-2001,omar@example.com,delivered,2026-11-02,,,,USD,80,,Espresso grinder,,1,80
C-3001,erased@example.com,shipped,2026-10-01,,,,USD,5,,Socks,,1,5
D-4001,,pending,,,,,,,,Lamp,,1,
"""  # noqa: E501
CARRIER = "order_id,carrier,tracking_number\nA-1042,DHL,JD014600003828\n"


def fill(scratch):
    from django.contrib.auth.models import User

    from chat import handoff
    from chat.help.loading import load_samples
    from chat.models import Mail, Review, Turn
    from chat.privacy import requests
    from tests.photos.pictures import upload_ids
    from tests.support.clients import Script
    from tests.support.server import ProcessServer
    from tests.support.staff import make_staff

    call_command("migrate", verbosity=0)
    for name, content in {"orders.csv": ORDERS, "carrier.csv": CARRIER}.items():
        (scratch / name).write_text(content)
        call_command("import_orders", scratch / name)
    load_samples()
    agent = make_staff("agent", "Support agents")
    User.objects.create_superuser("admin", "admin@example.com")
    customers = {name: User.objects.get(email=f"{name}@example.com") for name in ("dana", "omar", "erased")}
    server = ProcessServer("serve", "--port", "0")
    try:
        dana, omar, erased = (Script(server.url, user) for user in customers.values())
        dana.ask("Where is A-1042?")
        dana.ask("The kettle came dented", photo_ids=upload_ids(dana))
        dana.ask("What is your return policy?")
        rating = {"reply": dana.messages()[-1]["id"], "rating": "down", "comment": "Too strict"}
        dana.http.post(f"/c/{dana.id}/feedback/", data=rating).raise_for_status()
        dana.http.post(dana.path("handoff/")).raise_for_status()
        handoff.reply(agent, dana.id, "We will send a new kettle.")
        handoff.add_note(agent, dana.id, "Second dent this month")
        handoff.resolve(agent, dana.id)
        omar.ask("Where is A-1042?")
        omar.ask("I want to cancel B-2001")
        erased.ask("Where is C-3001?")
        until(lambda: not Turn.objects.unfinished().exists())
    finally:
        server.process.terminate()
        server.process.wait()
    Review.objects.filter(thumbs_down=True).update(verdict="unhelpful", note="Quote the exception")
    requests.ask(customers["omar"])
    call_command("erase_customer", "erased@example.com", "--yes")
    assert Mail.objects.exists()


def main(kind, folder):
    with tempfile.TemporaryDirectory() as scratch, Simulator() as claude, Postgres() as postgres:
        file = Path(scratch, "orderline.sqlite3")
        os.environ.update(
            DJANGO_SETTINGS_MODULE="chatsite.settings",
            CHAT_ENV_FILE=os.devnull,
            CHAT_DATA_DIR=scratch,
            SECRET_KEY=DUMMY_KEY,
            DATABASE_URL=postgres.url() if kind == "postgres" else f"sqlite:///{file}",
            ANTHROPIC_API_KEY="simulated",
            ANTHROPIC_BASE_URL=claude.url,
            # Nothing listens there, so mail stays queued.
            EMAIL_URL="smtp://127.0.0.1:1",
        )
        django.setup()
        fill(Path(scratch))
        if kind == "postgres":
            dump = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", postgres.url()], text=True)
            # Without its comments, and the commands that only psql knows.
            (folder / "postgres.sql").write_text(re.sub(r"(?m)^(--( .*)?|\\(un)?restrict .*)\n+", "", dump))
        else:
            with closing(sqlite3.connect(file)) as database:
                database.execute("VACUUM INTO ?", [str(folder / "sqlite.db")])
        with (folder / f"{kind}.json").open("w") as shown:
            subprocess.run([sys.executable, Path(__file__).with_name("read.py")], stdout=shown, check=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
