"""A panel is a function from a period to a figure and a chart. `PANELS` puts them on the page."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db.models import Count, Model

from chat import limits
from chat.conf import conf
from chat.models import Case, Controls, Conversation, Feedback, LedgerDay, ToolCall, Topic
from chat.stats import charts, timings
from chat.stats.charts import Chart, dollars, percent, seconds, span, whole
from chat.stats.period import Period
from chat.stats.sources import CONVERSATIONS, HANDOFFS, MODEL_CALLS, TOOL_CALLS, WAITS

NO_DATA = "–"


@dataclass(frozen=True)
class Panel:
    title: str
    figure: str
    caption: str
    chart: Chart


def _share(part: int, total: int) -> str:
    return percent(part / total) if total else NO_DATA


def _stored(model: type[Model], field: str, labels: dict[str, Any], period: Period) -> dict[str, int]:
    """For values that may change at any time, and so cannot be rolled up."""
    # Naming every value lets the index on (field, updated_at) serve the range.
    rows = model._default_manager.filter(**{f"{field}__in": labels}, updated_at__gte=period.start)
    return {
        str(labels[value]): count for value, count in rows.values_list(field).annotate(Count("updated_at"))
    }


def conversations(period: Period) -> Panel:
    daily = {day: counts["started"] for day, counts in period.daily(CONVERSATIONS).items()}
    return Panel("Conversations", whole(sum(daily.values())), "started", charts.columns(daily))


def spend(period: Period) -> Panel:
    ledger = LedgerDay.objects.filter(account=LedgerDay.SHOP, day__gte=period.days[0])
    units = dict(ledger.values_list("day", "spent"))
    daily = {day: units.get(day, 0) / limits.UNITS_PER_DOLLAR for day in period.days}
    budget = float(limits.shop_budget(Controls.current()))
    caption = f"in all; today {dollars(daily[period.days[-1]])} of {dollars(budget)}"
    line = ("Daily budget" if budget == float(conf().shop_daily_budget) else "Today's budget", budget)
    return Panel("Spend", dollars(sum(daily.values())), caption, charts.columns(daily, dollars, line))


def handoff_rate(period: Period) -> Panel:
    started = {day: counts["started"] for day, counts in period.daily(CONVERSATIONS).items()}
    asked = {day: counts["asked"] for day, counts in period.daily(HANDOFFS).items()}
    rates = {day: asked[day] / total if total else None for day, total in started.items()}
    caption = f"asked for a person, of {whole(sum(started.values()))} started"
    rate = _share(sum(asked.values()), sum(started.values()))
    return Panel("Handoff rate", rate, caption, charts.columns(rates, percent))


def waiting_time(period: Period) -> Panel:
    waits = {int(bucket): count for bucket, count in period.total(WAITS).items()}
    ranks = {"Median": 50, "p95": 95, "Longest": 100} if waits else {}
    values = {label: timings.percentile(waits, rank) for label, rank in ranks.items()}
    waiting = Case.objects.waiting().count()
    caption = (
        f"median wait for a person, of {whole(sum(waits.values()))} claimed; {whole(waiting)} waiting now"
    )
    return Panel(
        "Waiting time", span(values["Median"]) if waits else NO_DATA, caption, charts.bars(values, span)
    )


def cache(period: Period) -> Panel:
    daily = period.daily(MODEL_CALLS)
    rates = {
        day: counts["cached_tokens"] / counts["prompt_tokens"] if counts["prompt_tokens"] else None
        for day, counts in daily.items()
    }
    cached, prompt = (sum(one[key] for one in daily.values()) for key in ("cached_tokens", "prompt_tokens"))
    caption = "of prompt tokens were read from the cache"
    return Panel("Cache hit rate", _share(cached, prompt), caption, charts.columns(rates, percent))


def feedback(period: Period) -> Panel:
    counts = _stored(Feedback, "rating", {"up": "Thumbs up", "down": "Thumbs down"}, period)
    total = sum(counts.values())
    caption = f"thumbs up, of {whole(total)} rated"
    return Panel("Feedback", _share(counts.get("Thumbs up", 0), total), caption, charts.shares(counts))


def topics(period: Period) -> Panel:
    counts = _stored(Conversation, "topic", {**dict(Topic.choices), "": "No topic"}, period)
    return Panel("Topics", whole(sum(counts.values())), "last active in the period", charts.shares(counts))


def tool_outcomes(period: Period) -> Panel:
    total = period.total(TOOL_CALLS)
    counts = {str(label): total[outcome] for outcome, label in ToolCall.Outcome.choices}
    caption = f"OK, of {whole(total.total())} called"
    return Panel("Tool outcomes", _share(total["ok"], total.total()), caption, charts.shares(counts))


def timing(title: str, measure: str, period: Period) -> Panel:
    by_model: defaultdict[str, dict[int, int]] = defaultdict(dict)
    overall: defaultdict[int, int] = defaultdict(int)
    for key, count in period.total(MODEL_CALLS).items():
        if key.startswith(f"{measure} "):
            _, bucket, model = key.split(" ", 2)
            by_model[model][int(bucket)] = count
            overall[int(bucket)] += count
    values = {
        f"{model} p{rank}": timings.percentile(by_model[model], rank)
        for model in sorted(by_model)
        for rank in (50, 95)
    }
    median = seconds(timings.percentile(overall, 50)) if overall else NO_DATA
    caption = f"median per model call, of {whole(sum(overall.values()))} timed"
    return Panel(title, median, caption, charts.bars(values, seconds))


PANELS: list[Callable[[Period], Panel]] = [
    conversations,
    spend,
    handoff_rate,
    waiting_time,
    cache,
    feedback,
    topics,
    tool_outcomes,
    partial(timing, "Time to first token", "first_token"),
    partial(timing, "Total time", "total"),
]
