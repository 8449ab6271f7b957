"""Keeps several server processes running on one listening socket."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import django

logger = logging.getLogger(__name__)

# So that a worker which cannot start does not take a whole core trying.
RESTART_SECONDS = 1.0


def supervise(listener: socket.socket, count: int) -> None:
    """Replaces any worker that dies. On SIGTERM or SIGINT, waits while each lets its replies finish."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[BaseProcess] = []
    try:
        while True:
            while len(workers) < count:
                workers.append(_start(listener))
            wait([worker.sentinel for worker in workers])
            time.sleep(RESTART_SECONDS)
            for worker in [worker for worker in workers if not worker.is_alive()]:
                logger.warning("Worker %s ended with status %s", worker.pid, worker.exitcode)
                workers.remove(worker)
    except KeyboardInterrupt:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _start(listener: socket.socket) -> BaseProcess:
    # Not forked: each needs an event loop, a pool and a name in leases of its own.
    worker = multiprocessing.get_context("spawn").Process(target=_work, args=(listener,))
    worker.start()
    print(f"Worker {worker.pid} is starting", flush=True)
    return worker


def _work(listener: socket.socket) -> None:
    threading.Thread(target=_leave_with_the_supervisor, daemon=True).start()
    django.setup()
    from chatsite.management import serving

    listener.setblocking(False)
    serving.run(listener)


def _leave_with_the_supervisor() -> None:
    """An orphan would keep the port from the next start."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
