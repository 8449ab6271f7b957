"""Settings of the process itself, for many streams at once."""

import asyncio
import gc
import os
import sys
from contextlib import suppress
from itertools import count

YOUNG_SECONDS = 0.5
# Two minutes. A full collection stops every stream, for about 0.2 s under the heaviest load.
ROUNDS_BETWEEN_FULL = 240


def tune() -> None:
    if sys.platform == "linux":
        import resource

        with suppress(OSError, ValueError):
            # Threads that hand the GIL back and forth would otherwise interrupt each other at every turn.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        # The usual 1,024 files are 500 streams.
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # A visit to the database is then done in one go, while its code is in the processor's cache.
    sys.setswitchinterval(0.02)
    # What was imported lives for ever, and need not be searched.
    gc.collect()
    gc.freeze()
    # Full collections are left to `collect_in_small_steps`.
    gc.set_threshold(20_000, 10, 1_000_000)


async def collect_in_small_steps() -> None:
    """Python counts objects gained, not made. Under a steady load it would collect seldom, and for long."""
    for number in count(1):
        await asyncio.sleep(YOUNG_SECONDS)
        gc.collect(1 if number % ROUNDS_BETWEEN_FULL else 2)
