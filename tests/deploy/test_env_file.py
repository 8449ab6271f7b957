import os
import subprocess

import pytest
from django.core.exceptions import ImproperlyConfigured

from chatsite import env_file
from chatsite.environment import env
from tests.support.server import manage

SECRET = "hunter2"


@pytest.fixture
def path(tmp_path):
    return tmp_path / ".env"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('A="One.\n\n# Two\nB=3"', "One.\n\n# Two\nB=3"),
        ("A='One \"1\".\nTwo.'", 'One "1".\nTwo.'),
        ('\ufeffA="One.\r\nTwo."\r\n', "One.\nTwo."),
        (r'A="One.\nSay \"two\" \\o/"', 'One.\nSay "two" \\o/'),
        (r"A='C:\new'", r"C:\new"),
        (r"A=\\host\new", r"\\host\new"),
        ('A=Dana\'s "Best" Shop', 'Dana\'s "Best" Shop'),
        ('A={"stop": ["a#b"]}', '{"stop": ["a#b"]}'),
        ("A=#2557d6", "#2557d6"),
        ("A = #2557d6", "#2557d6"),
        ("A=Orders look like #1042", "Orders look like #1042"),
        ('A="One # two" # a comment', "One # two"),
        ("A=$HOME${HOME}$$", "$HOME${HOME}$$"),
        ('A="${HOME}"', "${HOME}"),
        ("export A=b=c", "b=c"),
        ("  # It's a comment\n \n  A = one two \n", "one two"),
        ("A=", ""),
        ("A=first\nA=last", "last"),
    ],
)
def test_a_value_is_read_whole(path, written, value):
    path.write_bytes(written.encode())
    assert env_file.read(path) == {"A": value}


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        (SECRET, "NAME=value"),
        (f"A: {SECRET}", "NAME=value"),
        (f"={SECRET}", "NAME=value"),
        (f"smtp://{SECRET}@host?a=b", "NAME=value"),
        (f"A={SECRET}\0", "NAME=value"),
        (f'A="{SECRET}\nB=2', "double quotes"),
        (f'A="{SECRET}\nB="2"', "double quotes"),
        (f"A='{SECRET}'s'", "double quotes"),
        (f"A={SECRET}  # the same everywhere", "a line of its own"),
        (rf'A="{SECRET}\$"', "backslash"),
        (rf"A='{SECRET}\\'", "backslash"),
    ],
)
def test_a_bad_line_is_refused_by_its_number_without_its_text(path, line, cure):
    path.write_text(f'FIRST="one\ntwo"\n# A comment\n\n{line}\n')
    with pytest.raises(ImproperlyConfigured, match=f"line 5: .*{cure}") as refusal:
        env_file.read(path)
    assert SECRET not in str(refusal.value)


def test_another_encoding_is_refused(path):
    path.write_text("A=b", encoding="utf-16")
    with pytest.raises(ImproperlyConfigured, match="not UTF-8"):
        env_file.read(path)


def test_only_a_file_that_is_named_must_exist(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    monkeypatch.delenv("CHAT_ENV_FILE")
    env_file.load()
    monkeypatch.setenv("CHAT_ENV_FILE", str(path))
    with pytest.raises(ImproperlyConfigured, match="cannot be read"):
        env_file.load()


def test_the_environment_comes_before_the_file(path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"CHAT_ENV_FILE": str(path), "A": "outside"})
    path.write_text("A=inside\nB=inside")
    env_file.load()
    assert os.environ["A"] == "outside"
    assert os.environ["B"] == "inside"


def test_a_site_setting_may_begin_with_a_dollar(monkeypatch):
    monkeypatch.setenv("OIDC_NAME", "$5 Store")
    assert env.str("OIDC_NAME", "") == "$5 Store"


def run_beside(path, *arguments):
    with manage(
        *arguments, cwd=path.parent, env={"CHAT_ENV_FILE": None}, stderr=subprocess.STDOUT
    ) as process:
        return process.communicate()[0], process.returncode


def test_instructions_of_three_lines_reach_the_settings(path):
    path.write_text('CHAT_INSTRUCTIONS="One.\nTwo.\nThree."\n')
    program = "from chat.conf import conf; print(conf().instructions)"
    assert run_beside(path, "shell", "-v0", "-c", program) == ("One.\nTwo.\nThree.\n", 0)


def test_a_bad_line_stops_the_start_with_one_line(path):
    path.write_text("CHAT_INSTRUCTIONS=One.\nTwo.\n")
    output, status = run_beside(path, "serve")
    assert status == 1
    assert output.startswith(".env, line 2: ")
    assert output.count("\n") == 1
