"""Bad configuration fails at start, with the cure."""

import json
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register
from django.core.exceptions import ImproperlyConfigured
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from chat.claude import compatibility, prices, shapes
from chat.claude.options import Options, Strict, options
from chat.conf import Conf, conf
from chat.orders import gateway
from chat.tools import registry

SETTINGS_HINT = "docs/configuration.md lists each setting and its values."
OPTIONS_HINT = "docs/claude.md lists each option and its values."
# Read by the stand-alone site, before Django's settings exist.
SITE_SETTINGS = ("CHAT_DATA_DIR", "CHAT_ENV_FILE")
OURS_TO_SET = ("messages", "metadata", "stream")


@register("chat")
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    errors: list[CheckMessage] = list(_misspelt_settings())
    try:
        conf()
    except ValidationError as invalid:
        return errors + [_bad_setting(problem) for problem in invalid.errors()]
    if unloadable := list(_unloadable_code()):
        return errors + unloadable
    try:
        options()
    except ValidationError as invalid:
        return errors + [_bad_option(problem) for problem in invalid.errors()]
    return [*errors, *_misshapen_options(), *_rejected_options(), *_missing_prices()]


def _suggestion(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    return "".join(f"Did you mean {match}?" for match in get_close_matches(name, list(known), 1, cutoff))


def _misspelt_settings() -> Iterator[Error]:
    known = {name.upper() for name in Conf.model_fields} | {name[5:] for name in SITE_SETTINGS}
    for name in dir(settings):
        # Only near misses: a project that installs the app may have CHAT_ settings of its own.
        if name.startswith("CHAT_") and name[5:] not in known:
            for match in get_close_matches(name[5:], known, 1, 0.8):
                yield Error(f"{name} is not a setting.", hint=f"Did you mean CHAT_{match}?", id="chat.E002")


def _unloadable_code() -> Iterator[Error]:
    try:
        gateway.source()
    except Exception as error:
        hint = "Give the dotted path of a subclass of chat.orders.source.OrderSource that takes no arguments."
        yield Error(f"CHAT_ORDER_SOURCE: {conf().order_source}: {error}", hint, id="chat.E006")
    try:
        registry.tools()
    except ImproperlyConfigured as error:
        hint = "List dotted paths of chat.tools.Tool objects, each with a name of its own. See docs/embed.md."
        yield Error(f"CHAT_EXTRA_TOOLS: {error}", hint, id="chat.E007")


def _bad_setting(problem: ErrorDetails) -> Error:
    name, *inner = map(str, problem["loc"])
    return Error(
        f"{'.'.join([f'CHAT_{name.upper()}', *inner])}: {problem['msg']}", SETTINGS_HINT, id="chat.E001"
    )


def _bad_option(problem: ErrorDetails) -> Error:
    path = ".".join(map(str, problem["loc"]))
    message, hint = problem["msg"], OPTIONS_HINT
    if problem["type"] == "extra_forbidden":
        message, name = "there is no such option.", str(problem["loc"][-1])
        nested = {field for part in Strict.__subclasses__() for field in part.model_fields}
        if path in OURS_TO_SET:
            message, hint = "Orderline sets this itself.", "Remove it."
        elif path == "effort":
            hint = "Set CHAT_EFFORT, or output_config.effort."
        elif path == "disable_parallel_tool_use":
            hint = "Put it inside tool_choice."
        else:
            hint = _suggestion(name, Options.model_fields if path == name else nested - {name}) or hint
    return Error(f"CHAT_REQUEST_OPTIONS.{path}: {message}", hint, id="chat.E003")


def _misshapen_options() -> Iterator[Error]:
    for path, message in shapes.problems(options()):
        yield Error(f"CHAT_REQUEST_OPTIONS.{path}: {message}", OPTIONS_HINT, id="chat.E003")


def _rejected_options() -> Iterator[Error]:
    problems = list(compatibility.contradictions(options(), registry.tools()))
    for model in filter(None, (options().model, conf().fallback_model)):
        problems += compatibility.conflicts(model, options())
    return (Error(problem, OPTIONS_HINT, id="chat.E004") for problem in problems)


def _missing_prices() -> Iterator[Error]:
    chat_models = list(filter(None, (options().model, conf().fallback_model)))
    regional = options().inference_geo not in (None, "global")
    for model in dict.fromkeys(filter(None, (*chat_models, conf().side_model))):
        example = json.dumps({model: {"input": 3, "output": 15}})
        hint = f"Give US dollars per million tokens: CHAT_PRICES='{example}'."
        try:
            prices.price_of(model)
        except KeyError:
            hint = f"{hint} {_suggestion(model, prices.BUILT_IN, 0.85)}".strip()
            yield Error(f"The model {model} has no price, so no budget could hold.", hint, id="chat.E005")
        else:
            # Side calls carry inference_geo, but not speed.
            surcharged = regional or (options().speed == "fast" and model in chat_models)
            if surcharged and model not in conf().prices:
                message = f"The built-in price of {model} does not cover speed or inference_geo."
                yield Error(message, hint, id="chat.E005")
