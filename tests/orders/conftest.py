import os
from io import StringIO

import pytest
from django.contrib.auth import get_user_model
from django.core.management import CommandError, call_command

from chat.models import Order, OrderImport, OrderItem, Shipment


@pytest.fixture
def load(db, tmp_path):
    """Runs import_orders on the given text or bytes and returns what it printed."""

    def run(content, *options, saved=None):
        path = tmp_path / "orders.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if saved:
            os.utime(path, (saved.timestamp(),) * 2)
        out = StringIO()
        call_command("import_orders", str(path), *options, stdout=out, stderr=out)
        return out.getvalue()

    return run


@pytest.fixture
def refusal(load):
    """Expects the import to refuse and to write nothing, and returns its message."""

    def everything():
        models = (Order, OrderItem, Shipment, OrderImport, get_user_model())
        return [list(model.objects.values()) for model in models]

    def run(content, *options, **more):
        before = everything()
        with pytest.raises(CommandError) as raised:
            load(content, *options, **more)
        assert everything() == before
        return str(raised.value)

    return run
