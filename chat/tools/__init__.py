"""Tools that the model may ask for. A module here that defines `tool` is offered to it."""

from chat.tools.base import Arguments, Tool, ToolContext, ToolResult

__all__ = ["Arguments", "Tool", "ToolContext", "ToolResult"]
