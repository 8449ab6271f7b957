"""Finds the tools: ours, and those that CHAT_EXTRA_TOOLS names."""

import inspect
import pkgutil
import re
from functools import cache
from importlib import import_module
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

import chat.tools
from chat.conf import conf
from chat.tools.base import Arguments, Tool


@cache
def tools() -> dict[str, Tool[Any]]:
    modules = (
        import_module(f"chat.tools.{found.name}") for found in pkgutil.iter_modules(chat.tools.__path__)
    )
    found = {module.tool.name: module.tool for module in modules if hasattr(module, "tool")}
    for path in conf().extra_tools:
        try:
            tool = _load(path)
            if found.setdefault(tool.name, tool) is not tool:
                raise ValueError(f"another tool is called {tool.name}")
        except Exception as error:
            raise ImproperlyConfigured(f"{path}: {error}") from error
    return found


def _load(path: str) -> Tool[Any]:
    tool = import_string(path)
    if not isinstance(tool, Tool):
        raise TypeError("it is not a chat.tools.Tool")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", tool.name):
        raise ValueError("a name takes 1 to 64 ASCII letters, digits, _ and -")
    if not (inspect.isclass(tool.arguments) and issubclass(tool.arguments, Arguments)):
        raise TypeError("its arguments must subclass chat.tools.Arguments")
    if inspect.iscoroutinefunction(tool.run):
        raise TypeError("`run` is called on a thread, so it must not be async")
    # Fails for arguments that have no JSON schema.
    tool.definition()
    return tool


@cache
def definitions() -> list[dict[str, Any]]:
    """In a fixed order, because they open the cached prefix of every request."""
    return [tool.definition() for _, tool in sorted(tools().items())]


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "CHAT_EXTRA_TOOLS":
        tools.cache_clear()
        definitions.cache_clear()
