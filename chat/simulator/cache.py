"""Input usage, with prompt caching by the prefix rule."""

import hashlib
import json
import time
from collections.abc import Callable
from itertools import accumulate

from .content import THINKING_TYPES, Json, Recent, as_blocks, count_tokens, unmarked

MINIMUM_TOKENS = 512
LOOK_BACK_BLOCKS = 20
LIFETIMES = {"5m": 300, "1h": 3600}


def prompt_blocks(body: Json) -> list[tuple[str, Json]]:
    """The prompt in caching order, each block with whatever else its cached form depends on."""
    effort = (body.get("output_config") or {}).get("effort")
    options = json.dumps([body.get("tool_choice", {"type": "auto"}), effort], sort_keys=True)
    return [
        *(("tools", tool) for tool in body.get("tools") or []),
        *(("system", block) for block in as_blocks(body.get("system"))),
        *(
            (message["role"] + options, block)
            for message in body["messages"]
            for block in as_blocks(message["content"])
        ),
    ]


def breakpoints(body: Json, blocks: list[Json]) -> dict[int, Json]:
    marks = {
        index: block["cache_control"] for index, block in enumerate(blocks) if block.get("cache_control")
    }
    cacheable = [index for index, block in enumerate(blocks) if block.get("type") not in THINKING_TYPES]
    if body.get("cache_control") and cacheable:
        marks.setdefault(cacheable[-1], body["cache_control"])
    return marks


class PromptCache:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._entries: Recent[tuple[float, int]] = Recent()  # prefix -> last use, lifetime

    def usage(self, body: Json) -> Json:
        """Count the request's input tokens, reading from and writing to the cache."""
        prompt = prompt_blocks(body)
        blocks = [block for _, block in prompt]
        totals = list(accumulate(map(count_tokens, blocks)))
        marks = {at: mark for at, mark in breakpoints(body, blocks).items() if totals[at] >= MINIMUM_TOKENS}
        read = cached = 0
        if marks:
            prefixes = self._prefixes(body["model"], prompt)
            now = self._clock()
            reachable = {at - back for at in marks for back in range(min(LOOK_BACK_BLOCKS, at + 1))}
            hits = [at for at in reachable if self._refresh(prefixes[at], now)]
            read = totals[max(hits)] if hits else 0
            cached = totals[max(marks)]
            for at, mark in marks.items():
                self._entries.remember(prefixes[at], (now, LIFETIMES[mark.get("ttl", "5m")]))
        return {
            "input_tokens": totals[-1] - cached,
            "cache_creation_input_tokens": cached - read,
            "cache_read_input_tokens": read,
        }

    def _refresh(self, prefix: str, now: float) -> bool:
        if prefix not in self._entries:
            return False
        used, lifetime = self._entries[prefix]
        if now - used > lifetime:
            return False
        self._entries.remember(prefix, (now, lifetime))
        return True

    @staticmethod
    def _prefixes(model: str, prompt: list[tuple[str, Json]]) -> list[str]:
        running = hashlib.sha256(model.encode())
        prefixes = []
        for context, block in prompt:
            # Keys stay unsorted: their order is part of the prompt.
            running.update(json.dumps([context, unmarked(block)]).encode())
            prefixes.append(running.hexdigest())
        return prefixes
