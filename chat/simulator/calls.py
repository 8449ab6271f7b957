import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from .content import Json, new_id


@dataclass(eq=False)
class Call:
    """One request, and what has become of its answer so far."""

    path: str
    headers: Mapping[str, str] = field(repr=False)
    raw: bytes = field(default=b"", repr=False)
    body: Json = field(default_factory=dict)
    status: int = 200
    request_id: str = field(default_factory=lambda: new_id("req"))
    deltas_sent: int = 0
    finished: bool = False
    cut_off: bool = False
    started_at: float = field(default_factory=time.monotonic)
    ended_at: float | None = None
    usage: Json = field(default_factory=dict)
