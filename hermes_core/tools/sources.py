"""The `@tool` decorator, and making a Tool of each thing that can be one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, overload

from hermes_core.errors import UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject
from hermes_core.tools import langchain
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.schemas import read_tool_schema
from hermes_core.tools.signatures import bound_names, layers, place_of, tool_from_signature
from hermes_core.tools.validation import schema_faults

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
    read_only: bool = ...,
    free_parameters: Sequence[str] = ...,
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
        read_only: The tool changes nothing. Any other may write. It never lifts approval.
        free_parameters: Those whose values the model may make up, though the tool may write.
        interactive: The tool talks to the user, so it runs alone with no default time limit.
        timeout: Seconds a call may take; 60 by default.
        requires: Modules, "env:NAME" and "program:NAME". The model is not shown a tool
            that lacks one.
        session_parameter: A parameter, hidden from the model, that receives the session id.
    """

    def mark(function: Any) -> Any:
        if callable(function) and not is_tool_object(function):
            with suppress(AttributeError, ValueError):  # A method or a frozen object takes no mark.
                setattr(function, _MARK, replace(_options(function), **options))
                return function
        return as_tool(function, **options)

    if function is None:
        return mark
    # One function may be the handler of many tools.
    return as_tool(function, **options) if options.keys() & {"name", "schema"} else mark(function)


def as_tool(given: Any, /, **changes: Any) -> Tool:
    if isinstance(given, Tool):
        return _changed(given, changes) if changes else given
    if langchain.is_a(given, "BaseTool"):
        return _from_langchain(given, ToolOptions(**changes))
    if not callable(given):
        fix = ": write tool(handler, schema=...)" if isinstance(given, dict | tuple) else ""
        raise UsageError(f"a {type(given).__name__} cannot be called, so it is no tool{fix}")
    options = replace(_options(given), **changes)
    if options.schema is None:
        return tool_from_signature(given, options)
    return tool_from_schema(options.schema, given, place_of(given), options)


def as_tools(given: Any) -> list[Tool]:
    return list(map(as_tool, given.get_tools() if is_toolkit(given) else [given]))


def is_toolkit(value: object) -> bool:
    return langchain.is_a(value, "BaseToolkit")


def is_tool_object(value: object) -> bool:
    """Whether this is a tool object, as opposed to a marked function."""
    return isinstance(value, Tool) or langchain.is_a(value, "BaseTool")


def is_marked(value: object) -> bool:
    """Whether this, found in a file, is meant to give tools."""
    is_foreign = is_tool_object(value) or is_toolkit(value)
    return is_foreign or isinstance(getattr(value, _MARK, None), ToolOptions)


def tool_from_schema(
    schema: JsonObject, handler: Callable[..., Any], source: str, options: ToolOptions
) -> Tool:
    function = read_tool_schema(schema)["function"]
    name, parameters = options.name or function["name"], function["parameters"]
    bound = bound_names(handler)

    def validate(arguments: JsonObject) -> JsonObject:
        if overridden := sorted(bound & arguments.keys()):
            raise ValueError(say("no_such_parameter", name=overridden[0]))
        if faults := schema_faults(arguments, parameters, local_times=True):
            raise ValueError("; ".join(faults))
        return arguments

    description = options.description or function["description"]
    return Tool(name, description, parameters, handler, validate, source, options)


def _options(function: Any) -> ToolOptions:
    """The options of its mark, also through wrappers, so that a dangerous tool stays so."""
    marks = [getattr(each, _MARK, None) for each in layers(function)]
    return next(filter(None, marks), ToolOptions())


def _changed(tool: Tool, changes: JsonObject) -> Tool:
    options = replace(tool.options, **changes)
    if "schema" in changes:
        made = tool_from_schema(changes["schema"], tool.handler, tool.source, options)
    else:
        name = changes.get("name") or tool.name
        description = changes.get("description") or tool.description
        made = replace(tool, name=name, description=description, options=options)
    return replace(made, replaces=(tool, *tool.replaces))


def _from_langchain(given: Any, options: ToolOptions) -> Tool:
    source = f"LangChain's {type(given).__name__}"
    made = tool_from_schema(
        langchain.schema_of(given), langchain.handler_of(given), source, options
    )
    return replace(made, replaces=(given,))
