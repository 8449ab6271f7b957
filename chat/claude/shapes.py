"""Checks the options that pass through to the API against the SDK's own types."""

import json
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from chat.claude.options import Options

# The SDK does not say who runs a tool. For all others, such as bash and memory, it is the client.
RUN_BY_THE_API = ("advisor_", "code_execution_", "mcp_toolset", "tool_search_", "web_fetch_", "web_search_")


def problems(options: Options) -> Iterator[tuple[str, str]]:
    """Each as its path within the options, and what is wrong there."""
    if not (options.tools or options.container or options.context_management):
        return
    from anthropic.types import beta

    for index, tool in enumerate(options.tools):
        yield from _tool_problems(f"tools.{index}", tool.model_dump())
    for index, skill in enumerate((options.container and options.container.skills) or ()):
        yield from _mismatches(f"container.skills.{index}", skill, beta.BetaSkillParams)
    if options.context_management:
        shape = beta.BetaContextManagementConfigParam
        yield from _mismatches("context_management", options.context_management, shape)


def _tool_problems(path: str, tool: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from anthropic.types import beta

    shapes = {
        name: shape
        for shape in get_args(beta.BetaToolUnionParam)
        for name in get_args(get_type_hints(shape)["type"])
    }
    kind, usable = tool["type"], [name for name in shapes if str(name).startswith(RUN_BY_THE_API)]
    if kind in usable:
        yield from _mismatches(path, tool, shapes[kind])
    elif kind in shapes or kind == "custom":
        yield f"{path}.type", f"the client has to run a {kind} tool, and Orderline does not. Remove it."
    else:
        choices = " or ".join(get_close_matches(kind, usable, 1) or usable)
        yield f"{path}.type", f"the installed anthropic package knows no {kind}. Did you mean {choices}?"
    if tool.get("allowed_domains") and tool.get("blocked_domains"):
        yield path, "allowed_domains cannot go with blocked_domains. Keep one."


def _mismatches(path: str, value: Any, shape: Any) -> Iterator[tuple[str, str]]:
    try:
        _read_all(TypeAdapter(shape).validate_json(json.dumps(value), strict=True, extra="forbid"))
    except ValidationError as invalid:
        # One is enough: a union reports a mismatch for each of its members.
        problem = invalid.errors()[0]
        message = "there is no such option" if problem["type"] == "extra_forbidden" else problem["msg"]
        yield ".".join(map(str, (path, *problem["loc"]))), f"{message}."


def _read_all(value: Any) -> None:
    """pydantic checks the items of an `Iterable` only as they are read."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        for item in value.values() if isinstance(value, Mapping) else value:
            _read_all(item)
