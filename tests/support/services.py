"""Throwaway servers on free loopback ports. A missing one skips its tests, and in CI fails them."""

import glob
import os
import shutil
import signal
import subprocess
import tempfile

import pytest

from tests.support.ports import free_port, is_listening
from tests.support.waiting import PATIENCE, until


def program(name, *more_folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *more_folders]))
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(f"{name} is not installed")
    return found


class Service:
    stop_signal = signal.SIGTERM
    user = None

    def __init__(self, port=None):
        self.port = port or free_port()
        self.folder = tempfile.mkdtemp(prefix="orderline-service-")
        self.process = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        return is_listening(self.port)

    def run(self, *command):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.folder, user=self.user, **quiet)

    def start(self):
        self.process = self.run(*self.command())
        until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, f"{self.command()} did not start"

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(PATIENCE)
            self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Postgres(Service):
    # Its "fast" shutdown, which does not wait for clients.
    stop_signal = signal.SIGINT
    # It refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None

    def url(self, database="postgres"):
        return f"postgres://orderline@127.0.0.1:{self.port}/{database}"

    def _program(self, name):
        return program(name, *sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True))

    def command(self):
        if not os.listdir(self.folder):
            shutil.chown(self.folder, self.user or os.geteuid())
            options = ["--username=orderline", "--auth=trust", "--locale=C.UTF-8", "--no-sync"]
            assert self.run(self._program("initdb"), "-D", ".", *options).wait() == 0
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-c", "fsync=off"]
        return [self._program("postgres"), "-D", self.folder, *options]

    def is_ready(self):
        return self.run(self._program("pg_isready"), "-h", "127.0.0.1", "-p", str(self.port)).wait() == 0
