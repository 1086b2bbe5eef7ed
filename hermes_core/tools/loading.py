"""Finding the tools in a module, a file or a list."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.files.reading import import_file
from hermes_core.limits import MAX_TOOLS
from hermes_core.messages import JsonObject
from hermes_core.tools.definition import OPTIONS_ATTRIBUTE, Tool, ToolOptions
from hermes_core.tools.schemas import check_schema

Functions = Iterable[Callable[..., Any]]


def marked_functions(module: ModuleType) -> list[Callable[..., Any]]:
    """The `@tool` functions of one namespace, in the order in which they appear."""
    marked = (
        value
        for value in vars(module).values()
        if isinstance(getattr(value, OPTIONS_ATTRIBUTE, None), ToolOptions)
    )
    return list(dict.fromkeys(marked))


def functions_in_file(path: Path) -> list[Callable[..., Any]]:
    return tools_in_module(import_file(path), path)


def tools_in_module(module: ModuleType, path: Path) -> list[Callable[..., Any]]:
    if functions := marked_functions(module):
        return functions
    raise UsageError(f"{path} has no tools: mark each with @tool (from hermes_core import tool)")


def available_tools(functions: Functions) -> list[Tool]:
    """The tools whose requirements are met."""
    functions = list(functions)
    _check_tool_names([function.__name__ for function in functions])
    return [tool for tool in map(Tool, functions) if not tool.missing_requirements()]


def read_tool_schemas(given: list[JsonObject]) -> list[JsonObject]:
    """Check tools that come as data, with or without OpenAI's wrapper, and give them one shape."""
    functions = [tool.get("function", tool) for tool in given]
    if not all(isinstance(f, dict) and isinstance(f.get("name"), str) for f in functions):
        raise UsageError("every tool must be a function with a name")
    _check_tool_names([function["name"] for function in functions])
    schemas = []
    for function in functions:
        parameters = function.get("parameters") or {"type": "object", "properties": {}}
        check_schema(parameters, f"the parameters of {function['name']}")
        described = {"name": function["name"], "description": function.get("description") or ""}
        schemas.append({"type": "function", "function": described | {"parameters": parameters}})
    return schemas


def _check_tool_names(names: list[str]) -> None:
    if len(names) > MAX_TOOLS:
        raise UsageError(f"{len(names)} tools is over the limit of {MAX_TOOLS}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UsageError(f"two tools are named {repeated[0]}; rename one")
