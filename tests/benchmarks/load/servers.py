"""Starts the servers under test on one core. This process and the paced API share another."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.ports import free_port, is_listening
from tests.support.waiting import until

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
CHAINLIT = ["chainlit==2.12.0", "anthropic==2.25.0"]
CHAINLIT_ENV = Path(os.environ.get("CHAINLIT_ENV", ROOT / "build" / "chainlit"))
# Servers log as they do in production; BENCH_LOG=1 shows it.
LOG = None if os.environ.get("BENCH_LOG") else subprocess.DEVNULL
CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE, DRIVER_CORE = CORES[0], CORES[-1]


@dataclass
class Server:
    port: int
    pid: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def megabytes(self):
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def _confine(cores):
    os.sched_setaffinity(0, cores)
    # PR_SET_PDEATHSIG: a server must not outlive a benchmark that was killed.
    ctypes.CDLL(None).prctl(1, signal.SIGKILL)


@contextmanager
def running(command, *, cores=(SERVER_CORE,), env=None, cwd=ROOT):
    """`command` is given the port."""
    port = free_port()
    process = subprocess.Popen(
        [str(part) for part in command(port)],
        env=os.environ | (env or {}),
        cwd=cwd,
        stdout=subprocess.DEVNULL,
        stderr=LOG,
        preexec_fn=lambda: _confine(cores),
    )
    try:
        until(lambda: process.poll() is not None or is_listening(port), 120)
        assert process.poll() is None, "the server did not start"
        yield Server(port, process.pid)
    finally:
        process.kill()
        process.wait()


@contextmanager
def paced_api(pinned=True):
    """From here on, every server that is started talks to it, with a dummy key."""
    cores = {DRIVER_CORE} if pinned else CORES
    os.sched_setaffinity(0, cores)
    with running(lambda port: [sys.executable, HERE / "paced_api.py", port], cores=cores) as api:
        os.environ.update(ANTHROPIC_BASE_URL=api.url, ANTHROPIC_API_KEY="paced")
        yield api


def orderline(*arguments, **options):
    return running(lambda port: [sys.executable, "manage.py", "serve", "--port", port, *arguments], **options)


def plain_consumer():
    application = "tests.benchmarks.load.plain_consumer:application"
    return running(
        lambda port: [
            *(sys.executable, "-m", "daphne", "-v0"),
            *("-e", f"tcp:{port}:interface=127.0.0.1:backlog=2048", application),
        ]
    )


@contextmanager
def chainlit():
    program = CHAINLIT_ENV / "bin" / "chainlit"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", CHAINLIT_ENV], check=True)
        subprocess.run([CHAINLIT_ENV / "bin" / "pip", "install", "--quiet", *CHAINLIT], check=True)
    # It writes its configuration beside the application.
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE / "chainlit_app.py", folder)
        with running(
            lambda port: [program, "run", "chainlit_app.py", "--headless", "--port", port], cwd=folder
        ) as server:
            yield server
