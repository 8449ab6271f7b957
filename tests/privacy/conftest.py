from io import StringIO

import pytest
from django.core.management import call_command

from tests.privacy.planting import plant
from tests.support.staff import make_staff


@pytest.fixture
def zora(db, sam):
    return plant(sam)


@pytest.fixture
def officer(client, db):
    user = make_staff("olive", "Privacy officers")
    client.force_login(user)
    return user


@pytest.fixture
def command(monkeypatch):
    monkeypatch.setattr("chat.privacy.deleting.PAUSE_SECONDS", 0)

    def run(*arguments):
        out = StringIO()
        call_command(*arguments, stdout=out, stderr=out)
        return out.getvalue().strip()

    return run


@pytest.fixture
def import_rows(command, tmp_path):
    def run(*rows):
        path = tmp_path / "orders.csv"
        path.write_text("\n".join(["order_id,email,status,placed_at", *rows, ""]))
        return command("import_orders", str(path))

    return run
