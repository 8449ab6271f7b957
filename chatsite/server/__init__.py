"""The daphne launcher. daphne's gaps are closed here and nowhere else."""

import asyncio
import sys

if sys.platform != "win32":
    import uvloop

    # daphne makes its event loop when it is imported; no other loop in the process should change.
    _policy = asyncio.get_event_loop_policy()
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    import daphne.server  # noqa: F401

    asyncio.set_event_loop_policy(_policy)
