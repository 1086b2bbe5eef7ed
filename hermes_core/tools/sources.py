"""The `@tool` decorator, and making a Tool of each thing that can be one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import MethodType
from typing import Any, TypeVar, overload

from hermes_core.errors import UsageError
from hermes_core.messages import JsonObject
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.schemas import read_tool_schema, schema_faults
from hermes_core.tools.signatures import layers, place_of, tool_from_signature

Function = TypeVar("Function", bound=Callable[..., Any])
_MARK = "__tool_options__"


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    name: str | None = ...,
    description: str | None = ...,
    schema: JsonObject | None = ...,
    dangerous: bool = ...,
    interactive: bool = ...,
    timeout: float | None = ...,
    requires: Sequence[str] = ...,
    session_parameter: str | None = ...,
) -> Callable[[Function], Function]: ...
@overload
def tool(function: object, /, **options: Any) -> Any: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Mark a function as a tool, and leave it as it is. Or make one: `tool(shop.find, name=...)`.

    Args:
        name: What the model calls it, in place of its own name.
        description: What the model is told, in place of the docstring.
        schema: An OpenAI tool schema, in place of the signature. Arguments arrive as keywords.
        dangerous: Each call needs approval, and runs alone.
        interactive: The tool talks to the user, so it runs alone with no default time limit.
        timeout: Seconds a call may take; 60 by default.
        requires: Modules, "env:NAME" and "program:NAME". The model is not shown a tool
            that lacks one.
        session_parameter: A parameter, hidden from the model, that receives the session id.
    """

    def mark(function: Any) -> Any:
        takes_no_mark = isinstance(function, MethodType | str | dict) or is_made(function)
        if takes_no_mark:
            return as_tool(function, **options)
        setattr(function, _MARK, replace(_inner_options(function), **options))
        return function

    if function is None:
        return mark
    # One function may be the handler of many tools.
    return as_tool(function, **options) if options.keys() & {"name", "schema"} else mark(function)


def as_tool(given: Any, /, **changes: Any) -> Tool:
    if isinstance(given, Tool) and not changes:
        return given
    if _is_from_langchain(given):
        return _from_langchain(given, ToolOptions(**changes))
    if not callable(given):
        fix = ": write tool(handler, schema=...)" if isinstance(given, dict | tuple) else ""
        raise UsageError(f"a {type(given).__name__} cannot be called, so it is no tool{fix}")
    options = replace(getattr(given, _MARK, None) or _inner_options(given), **changes)
    if options.schema is None:
        return tool_from_signature(given, options)
    return tool_from_schema(options.schema, given, place_of(given), options)


def as_tools(given: Any) -> list[Tool]:
    return list(map(as_tool, given.get_tools() if is_toolkit(given) else [given]))


def is_toolkit(value: object) -> bool:
    return _is_a(value, "BaseToolkit")


def is_made(value: object) -> bool:
    """Whether this is nothing but a tool."""
    return isinstance(value, Tool) or _is_from_langchain(value)


def is_marked(value: object) -> bool:
    """Whether this, found in a file, is meant to give tools."""
    is_foreign = is_made(value) or is_toolkit(value)
    return is_foreign or isinstance(getattr(value, _MARK, None), ToolOptions)


def tool_from_schema(
    schema: JsonObject, handler: Callable[..., Any], source: str, options: ToolOptions
) -> Tool:
    function = read_tool_schema(schema)["function"]
    name, parameters = options.name or function["name"], function["parameters"]

    def validate(arguments: JsonObject) -> JsonObject:
        if faults := schema_faults(arguments, parameters):
            raise ValueError("; ".join(faults))
        return arguments

    description = options.description or function["description"]
    return Tool(name, description, parameters, handler, validate, source, options)


def _inner_options(function: Any) -> ToolOptions:
    """A partial of a dangerous tool is dangerous too."""
    marks = [getattr(each, _MARK, None) for each in layers(function)]
    return next(filter(None, marks[1:]), ToolOptions())


def _is_a(value: object, class_name: str) -> bool:
    """Told by name, so that LangChain need not be installed."""
    return any(
        (kind.__module__.partition(".")[0], kind.__name__) == ("langchain_core", class_name)
        for kind in type(value).__mro__
    )


def _is_from_langchain(value: object) -> bool:
    return _is_a(value, "BaseTool")


def _from_langchain(given: Any, options: ToolOptions) -> Tool:
    # Whoever has such a tool has this too. It leaves out the arguments that LangChain injects.
    from langchain_core.utils.function_calling import convert_to_openai_tool

    def handler(**arguments: Any) -> Any:
        is_async = getattr(given, "coroutine", None) and not given.func
        return given.ainvoke(arguments) if is_async else given.invoke(arguments)

    function = convert_to_openai_tool(given)["function"]
    if function.get("parameters", {}).get("properties"):  # It would drop a misspelt one unseen.
        function["parameters"] = {"additionalProperties": False} | function["parameters"]
    source = f"LangChain's {type(given).__name__}"
    return tool_from_schema(function, handler, source, options)
