"""A file that is still being written."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
from django.core.management import call_command

from chat.models import Order
from chat.orders.importing import ImportOptions, ImportRefused, unfinished
from chat.orders.importing.files import plan_import

HEADER = "order_id,status,email\n"
ROW = "1,shipped,kim@shop.test\n"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lists open files.")


@pytest.fixture
def path(db, tmp_path):
    (path := tmp_path / "orders.csv").write_text(HEADER + ROW)
    return path


def append(path, text="2,shipped,\n"):
    with path.open("a") as file:
        file.write(text)


def test_a_cut_address_gets_no_order_and_the_complete_file_imports(load, refusal):
    assert "may be cut off" in refusal(HEADER + "1,shipped,dana@example.co")
    load(HEADER + "1,shipped,dana@example.com\n")
    assert Order.objects.get().customer.email == "dana@example.com"


@pytest.mark.parametrize("is_stored", [True, False])
def test_the_start_of_another_customers_domain_may_be_cut_too(load, refusal, is_stored):
    other = "2,shipped,lee@post.com.au\n"
    load(HEADER + (other if is_stored else ROW))
    assert "may be cut off" in refusal(HEADER + ("" if is_stored else other) + "3,shipped,dana@post.com")


@pytest.mark.parametrize("ending", ["dana@example.com", "dana@example.co\n", '"dana@example.co"'])
def test_a_whole_address_imports_with_or_without_a_final_line_break(load, ending):
    assert "1 created" in load(f"{HEADER}1,shipped,{ending}")


def test_a_file_that_grows_while_it_is_read_is_refused(path):
    append(path, "".join(f"{n},shipped,\n" for n in range(2, 1500)))
    with pytest.raises(ImportRefused, match="changed while"):
        plan_import(path, ImportOptions(), lambda stage, done: append(path))


def test_a_young_file_is_watched_for_a_writer_that_pauses_between_rows(path, monkeypatch):
    def sleep(seconds):
        if seconds > 0:
            append(path)

    clock = SimpleNamespace(time=lambda: path.stat().st_mtime + age, monotonic=lambda: 0, sleep=sleep)
    monkeypatch.setattr(unfinished, "time", clock)
    monkeypatch.setattr(unfinished, "QUIET_SECONDS", 2)
    age = 3
    assert plan_import(path, ImportOptions()).plan.created
    age = 1
    with pytest.raises(ImportRefused, match="changed while"):
        plan_import(path, ImportOptions())


@linux_only
def test_a_file_that_another_process_holds_open_is_refused_until_it_is_closed(path):
    with path.open("a") as file:
        writer = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file)
    with writer, pytest.raises(ImportRefused, match=f"Process {writer.pid} has the file open"):
        plan_import(path, ImportOptions())
    assert plan_import(path, ImportOptions()).plan.created


def test_a_script_may_import_its_own_temporary_file_before_closing_it(path):
    with path.open("a"):
        call_command("import_orders", path, verbosity=0)
    assert Order.objects.count() == 1
