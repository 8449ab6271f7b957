"""The real server, with all its middleware: on a thread of this process, or as a process of its own."""

import asyncio
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import wait
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from chat import background
from chat.claude.client import close_client
from chat.models import Turn
from chat.turns import housekeeping, hub, presence, runner
from chat.turns.reply import STOPPED
from chatsite.asgi import application
from chatsite.server.launcher import Server, listen
from tests.support.ports import is_listening
from tests.support.waiting import PATIENCE, until

MANAGE = str(Path(__file__).parents[2] / "manage.py")


class ThreadServer:
    """Twisted's reactor starts once per process, so tests share this and `reset` it."""

    def __init__(self):
        from daphne.server import twisted_loop

        listener = listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.loop = twisted_loop
        self.is_open = False
        self.daphne = Server(self._application, listener, signal_handlers=False)
        threading.Thread(target=self.daphne.run, daemon=True).start()
        until(lambda: self.loop.is_running())

    async def _application(self, scope, receive, send):
        """A page that reconnects after its test would start the housekeeping again, under other tests."""
        if self.is_open:
            await application(scope, receive, send)
        else:
            await self._drop_connections()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(PATIENCE)

    def reset(self):
        self.run(self._reset())

    def drop_connections(self):
        self.run(self._drop_connections())

    async def _drop_connections(self):
        for protocol in list(self.daphne.connections):
            if transport := getattr(protocol, "transport", None):
                transport.abortConnection()

    def crash(self, while_down):
        """Lose what a killed process would lose, then start again as if its leases had run out."""
        self.run(self._crash(while_down))

    async def _crash(self, while_down):
        await self._drop_connections()
        _forget_countdowns()
        killed, runs = list(background.tasks), list(runner.runs)
        for task in killed:
            task.cancel()
        # These block the loop on purpose: nothing else may happen while the server is down.
        _finish_database_work()
        background._database_threads.submit(expire_leases).result()
        hub.feeds.clear()
        while_down()
        await asyncio.gather(*killed, return_exceptions=True)
        for turn_id in runs:
            runner.runs.pop(turn_id, None)
        housekeeping.start()

    async def _reset(self):
        await self._drop_connections()
        while hub.by_conversation or runner.runs:
            for run in runner.runs.values():
                run.interrupt(STOPPED)
            await asyncio.sleep(0.01)
        _forget_countdowns()
        for task in background.tasks:
            task.cancel()
        await asyncio.gather(*background.tasks, return_exceptions=True)
        _finish_database_work()
        hub.feeds.clear()
        # Turn ids begin again after a test that resets the sequences, and a new turn would inherit the stop.
        runner._stopped_unseen.clear()
        await close_client()


def _forget_countdowns():
    for countdowns in presence.countdowns.values():
        for timer in countdowns.values():
            timer.cancel()
    presence.countdowns.clear()


def _finish_database_work():
    """A thread cannot be killed, so what it was writing counts as written just before the crash."""
    pool = background._database_threads
    all_idle = threading.Barrier(pool._max_workers)
    wait([pool.submit(all_idle.wait) for _ in range(all_idle.parties)])


def expire_leases():
    Turn.objects.unfinished().update(lease_until=timezone.now())


def manage(*arguments, env=None, program=(sys.executable, MANAGE), **options):
    """Start `manage.py` with the product's own settings."""
    environment = {**os.environ, "DJANGO_SETTINGS_MODULE": "chatsite.settings", **(env or {})}
    return subprocess.Popen(
        [*program, *arguments],
        env={name: value for name, value in environment.items() if value is not None},
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


def shared_database():
    """Environment that points a subprocess at this test's data."""
    form = {"sqlite": "sqlite:///{NAME}", "postgresql": "postgres://{USER}@{HOST}:{PORT}/{NAME}"}
    url = form[connection.vendor].format_map(connection.settings_dict)
    return {"DATABASE_URL": url, "SECRET_KEY": settings.SECRET_KEY}


class ProcessServer:
    def __init__(self, *arguments, **options):
        self.process = manage(*arguments, **options)
        self.output = ""
        address = re.search(r"http://127\.0\.0\.1:(\d+)", self.read_until("http://127.0.0.1:"))
        self.url, self.port = address[0], address[1]

    def read_until(self, text):
        while text not in self.output:
            line = self.process.stdout.readline()
            assert line, f"the server exited before it printed {text!r}: {self.output}"
            self.output += line
        return self.output

    def is_listening(self):
        return is_listening(self.port)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
