"""Orders that were stored with no record of their sources."""

import json
import os
import subprocess
import sys

from tests.upgrade.test_formats import database_url, stored  # noqa: F401

# A-1042 came with a UPS number and an estimate, and then got a DHL number from a carrier's file.
EXPORT = """\
order_id,email,status,eta,carrier,tracking_number
A-1042,dana@example.com,shipped,,UPS,CORRECTED
A-1043,dana@example.com,shipped,,,
"""
SCRIPT = """
import json, sys, django
django.setup()
from django.core.management import call_command
from django.db import connection
from chat.models import Order, OrderImport
from chat.orders.tables import updated_at

connection.cursor().execute(  # as a save by staff left it
    "UPDATE chat_order SET eta = '2027-02-01', stated_at = (SELECT MAX(imported_at) FROM chat_orderimport) "
    "WHERE number = 'A-1043'"
)
call_command("migrate", verbosity=0)
shown = {"as old as": OrderImport.objects.get(finished_at=updated_at()).file_name}
call_command("import_orders", sys.argv[1], "--exported-at=2099-01-01", verbosity=0)
for order in Order.objects.all():
    shown[order.number] = [order.eta, *order.shipments.values_list("tracking_number", flat=True)]
print(json.dumps(shown, default=str))
"""


def test_the_next_export_corrects_its_own_values_and_leaves_those_of_others(database_url, tmp_path):  # noqa: F811
    (file := tmp_path / "export.csv").write_text(EXPORT)
    os.utime(file, (0, 0))
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "chatsite.settings",
        "CHAT_ENV_FILE": os.devnull,
        "CHAT_DATA_DIR": str(tmp_path),
        "SECRET_KEY": "only for the upgrade test",
        "DATABASE_URL": database_url,
    }
    shown = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, file], env=env))
    assert shown["as old as"] == "orders.csv"
    assert shown["A-1042"] == [None, "CORRECTED", "JD014600003828"]
    assert shown["A-1043"] == ["2027-02-01"]
