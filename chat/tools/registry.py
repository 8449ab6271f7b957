"""Finds the tools."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import chat.tools
from chat.tools.base import Tool


@cache
def tools() -> dict[str, Tool[Any]]:
    modules = (
        import_module(f"chat.tools.{found.name}") for found in pkgutil.iter_modules(chat.tools.__path__)
    )
    return {module.tool.name: module.tool for module in modules if hasattr(module, "tool")}


@cache
def definitions() -> list[dict[str, Any]]:
    """In a fixed order, because they open the cached prefix of every request."""
    return [tool.definition() for _, tool in sorted(tools().items())]
