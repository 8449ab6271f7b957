"""Spans and histograms under OpenTelemetry's GenAI names. They carry ids and numbers, never text."""

from contextlib import AbstractContextManager
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.trace import Span, SpanKind, StatusCode

_SECONDS = [0.01 * 2**step for step in range(15)]

_tracer = trace.get_tracer("orderline")
_meter = metrics.get_meter("orderline")
_duration = _meter.create_histogram(
    "gen_ai.client.operation.duration", "s", explicit_bucket_boundaries_advisory=_SECONDS
)
_first_token = _meter.create_histogram(
    "gen_ai.client.operation.time_to_first_chunk", "s", explicit_bucket_boundaries_advisory=_SECONDS
)
_tokens = _meter.create_histogram(
    "gen_ai.client.token.usage",
    "{token}",
    explicit_bucket_boundaries_advisory=[4**step for step in range(12)],
)


def span(operation: str, subject: str, attributes: dict[str, Any]) -> AbstractContextManager[Span]:
    return _tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
        attributes={"gen_ai.operation.name": operation, **attributes},
        # An exception's text may quote a message.
        record_exception=False,
        set_status_on_exception=False,
    )


def mark_failed(current: Span, code: str) -> None:
    current.set_attribute("error.type", code)
    current.set_status(StatusCode.ERROR)


def model_attributes(model: str) -> dict[str, str]:
    return {"gen_ai.provider.name": "anthropic", "gen_ai.request.model": model}


def _prompt_tokens(usage: dict[str, int]) -> int:
    """The conventions count cached tokens as input; the Messages API does not."""
    return sum(usage.values()) - usage["output_tokens"]


def describe_work(current: Span, usage: dict[str, int], first_token: float | None) -> None:
    current.set_attributes(
        {
            "gen_ai.usage.input_tokens": _prompt_tokens(usage),
            "gen_ai.usage.output_tokens": usage["output_tokens"],
            "gen_ai.usage.cache_creation.input_tokens": usage["cache_creation_input_tokens"],
            "gen_ai.usage.cache_read.input_tokens": usage["cache_read_input_tokens"],
        }
    )
    if first_token is not None:
        current.set_attribute("gen_ai.response.time_to_first_chunk", first_token)


def measure_call(
    model: str, usage: dict[str, int], first_token: float | None, seconds: float, code: str
) -> None:
    attributes = {"gen_ai.operation.name": "chat", **model_attributes(model)}
    _duration.record(seconds, {**attributes, "error.type": code} if code else attributes)
    if first_token is not None:
        _first_token.record(first_token, attributes)
    for kind, count in (("input", _prompt_tokens(usage)), ("output", usage["output_tokens"])):
        _tokens.record(count, {**attributes, "gen_ai.token.type": kind})
