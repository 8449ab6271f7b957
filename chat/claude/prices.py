"""What a call costs, in US dollars."""

import re
from collections.abc import Mapping
from decimal import Decimal

from chat.conf import Price, conf

MILLION = 1_000_000
SMALLEST = Decimal("0.00000001")


def _price(*amounts: str, **more: int) -> Price:
    return Price.model_validate({**dict(zip(Price.model_fields, amounts, strict=False)), **more})


# Per million tokens: input, output, five-minute cache write, cache read.
BUILT_IN = {
    "claude-sonnet-5-5": _price("2", "10", "2.50", "0.10"),
    "claude-sonnet-5-6": _price("2", "10", "2.50", "0.10"),
    "claude-opus-5-5": _price("4", "20", "5", "0.20"),
    "claude-haiku-5-5": _price("0.10", "0.50", "0.125", "0.01", long_prompt=100_000, long_prompt_factor=5),
    "claude-sonnet-4-6": _price("3", "15", "3.75", "0.30"),
    "claude-opus-4-7": _price("5", "25", "6.25", "0.50"),
    "claude-haiku-4-5": _price("1", "5", "1.25", "0.10"),
}


def undated(model: str) -> str:
    return re.sub(r"-\d{8}$", "", model)


def price_of(model: str) -> Price:
    """Raises KeyError for a model without a price, which the start-up check rules out."""
    table = BUILT_IN | conf().prices
    return table.get(model) or table[undated(model)]


def cost(model: str, usage: Mapping[str, int], *, hour_cache: bool = False, searches: int = 0) -> Decimal:
    price = price_of(model)
    cache_write = price.input * Decimal("1.25") if price.cache_write is None else price.cache_write
    prompt = {
        "input_tokens": price.input,
        "cache_creation_input_tokens": 2 * price.input if hour_cache else cache_write,
        "cache_read_input_tokens": price.input if price.cache_read is None else price.cache_read,
    }
    total = usage["output_tokens"] * price.output + sum(usage[name] * rate for name, rate in prompt.items())
    if price.long_prompt and sum(usage[name] for name in prompt) > price.long_prompt:
        total *= price.long_prompt_factor
    return (total / MILLION + searches * conf().web_search_price).quantize(SMALLEST)
