from collections import Counter
from datetime import UTC, date, datetime, time, timedelta

from chat import limits
from chat.stats import rollup
from chat.stats.sources import Source


class Period:
    """The last so many UTC days, today included, as the budget counts them. Reads each source once."""

    def __init__(self, length: int) -> None:
        today = limits.today()
        self.days = [today - timedelta(days=ago) for ago in reversed(range(length))]
        self.start = datetime.combine(self.days[0], time(), UTC)
        self._read: dict[Source, dict[date, Counter[str]]] = {}

    def daily(self, source: Source) -> dict[date, Counter[str]]:
        if source not in self._read:
            counts = rollup.read(source, self.days[0])
            self._read[source] = {day: counts[day] for day in self.days}
        return self._read[source]

    def total(self, source: Source) -> Counter[str]:
        total: Counter[str] = Counter()
        for counts in self.daily(source).values():
            total.update(counts)
        return total
