"""Durations as counts per bucket: those add up across days, which percentiles do not."""

import math
from collections.abc import Mapping

# Each bucket is 4% wider than the last, so its middle is within 2% of all that it holds.
GROWTH = 1.04


def bucket(milliseconds: int) -> int:
    return round(math.log(max(milliseconds, 1), GROWTH))


def percentile(counts: Mapping[int, int], percent: int) -> float:
    """In milliseconds, by nearest rank."""
    remaining = sum(counts.values()) * percent / 100
    for index in sorted(counts):
        remaining -= counts[index]
        if remaining <= 0:
            return GROWTH**index
    raise ValueError("There are no durations.")
