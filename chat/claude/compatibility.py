"""What particular models are known to reject."""

import re
from collections.abc import Collection, Iterator

from chat.claude.options import Options


def _family_and_version(model: str) -> tuple[str, tuple[int, int]]:
    parts = re.match(r"claude-([a-z]+)-(\d+)(?:-(\d{1,2})\b)?", model)
    return (parts[1], (int(parts[2]), int(parts[3] or 0))) if parts else ("", (0, 0))


def takes_effort(model: str) -> bool:
    """Also false for a compatible server's model, which is sent an effort only if the operator sets one."""
    family, version = _family_and_version(model)
    return version >= ((5, 0) if family == "haiku" else (4, 6))


def conflicts(model: str, options: Options) -> Iterator[str]:
    """Each as a sentence that ends in the cure."""
    family, version = _family_and_version(model)
    thinking = options.thinking.type if options.thinking else None
    forced = options.tool_choice and options.tool_choice.type in ("any", "tool")
    if model.startswith("claude-"):
        for name in ("temperature", "top_p", "top_k"):
            if getattr(options, name) is not None:
                yield f"{model} rejects {name}, which is for compatible servers. Remove it."
    if family in ("sonnet", "opus") and version >= (5, 5):
        if forced:
            yield f'{model} rejects a forced tool_choice. Use the type "auto".'
        if thinking in ("enabled", "disabled"):
            yield f'{model} rejects thinking of type "{thinking}". Leave it out and set CHAT_EFFORT.'
    if (family, version) == ("haiku", (4, 5)):
        if options.effort:
            yield f"{model} rejects an effort. Remove CHAT_EFFORT and output_config.effort."
        if thinking == "adaptive":
            yield f'{model} rejects adaptive thinking. Use the type "enabled" with budget_tokens.'


def contradictions(options: Options, our_tools: Collection[str]) -> Iterator[str]:
    """What every model would reject."""
    tools = [tool.model_dump() for tool in options.tools]
    names = [*our_tools, *(tool["name"] for tool in tools if "name" in tool)]
    servers = [server.name for server in options.mcp_servers]
    toolsets = [str(tool.get("mcp_server_name")) for tool in tools if tool["type"] == "mcp_toolset"]
    for kind, found in (("tool", names), ("MCP server", servers), ("mcp_toolset", toolsets)):
        for name in {name for name in found if found.count(name) > 1}:
            yield f'More than one {kind} is named "{name}". Keep one.'
    for name in set(toolsets) - set(servers):
        yield f'An mcp_toolset names the server "{name}". Add it to mcp_servers.'
    if choice := options.tool_choice:
        if choice.type == "tool" and choice.name not in names:
            yield f"tool_choice must name a tool. Use one of: {', '.join(names)}."
        if choice.type != "tool" and choice.name:
            yield 'tool_choice has a name, which goes with the type "tool" only. Remove it.'
        if choice.type == "none" and choice.disable_parallel_tool_use is not None:
            yield 'tool_choice "none" takes no disable_parallel_tool_use. Remove it.'
    if thinking := options.thinking:
        if (thinking.type == "enabled") != bool(thinking.budget_tokens):
            yield 'thinking needs budget_tokens with the type "enabled", and only then.'
        if (thinking.budget_tokens or 0) >= options.max_tokens:
            yield "The thinking budget counts against max_tokens. Raise CHAT_MAX_TOKENS above it."
        if thinking.type == "enabled" and choice and choice.type in ("any", "tool"):
            yield 'A thinking budget cannot go with a forced tool_choice. Use the type "auto".'
    if options.context_management and not options.betas:
        yield 'context_management is a beta. Name its header value in "betas".'
