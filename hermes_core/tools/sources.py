"""The `@tool` decorator, and making a Tool of a function, a schema or a LangChain tool."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, overload
from uuid import uuid4

from hermes_core.errors import ToolError, UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject
from hermes_core.parser.literals import json_or_text
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.schemas import read_tool_schema, schema_faults
from hermes_core.tools.signatures import bound_names, layers, place_of, tool_from_signature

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
        dangerous: Each call needs approval, even in Python and in `eval`, and runs alone.
        read_only: The tool changes nothing. Any other may write.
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
    if _is_langchains(given, "BaseTool"):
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
    return _is_langchains(value, "BaseToolkit")


def is_tool_object(value: object) -> bool:
    """Whether this is a tool object, as opposed to a marked function."""
    return isinstance(value, Tool) or _is_langchains(value, "BaseTool")


def is_marked(value: object) -> bool:
    """Whether a value in a file of tools is a tool, a toolkit or a marked function."""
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
    """The options that @tool gave it or a function that it wraps, so that none is lost."""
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


def _is_langchains(value: object, class_name: str) -> bool:
    """`isinstance` by the name of a LangChain class, so that LangChain need not be installed."""
    return any(
        (kind.__module__.partition(".")[0], kind.__name__) == ("langchain_core", class_name)
        for kind in type(value).__mro__
    )


def _from_langchain(given: Any, options: ToolOptions) -> Tool:
    from langchain_core.utils.function_calling import convert_to_openai_tool

    function = convert_to_openai_tool(given)["function"]  # without the arguments that it injects
    if function.get("parameters", {}).get("properties"):  # LangChain ignores misspelt ones.
        function["parameters"] = {"additionalProperties": False} | function["parameters"]
    source = f"LangChain's {type(given).__name__}"
    made = tool_from_schema(function, _langchain_handler(given), source, options)
    return replace(made, replaces=(given,))


def _langchain_handler(tool: Any) -> Callable[..., Any]:
    # LangChain gives an id and a status only to a full call object, but then returns only text.
    fields = getattr(tool.args_schema, "model_fields", {}).values()
    takes_an_id = any("InjectedToolCallId" in repr(field.metadata) for field in fields)
    needs_whole_call = takes_an_id or tool.handle_tool_error or tool.handle_validation_error

    async def awaited(given: JsonObject) -> Any:
        return _langchain_result(await tool.ainvoke(given))

    def handler(**arguments: Any) -> Any:
        call = {"type": "tool_call", "id": uuid4().hex, "name": tool.name, "args": arguments}
        given = call if needs_whole_call else arguments
        try:
            return _langchain_result(tool.invoke(given))
        except NotImplementedError:  # A tool that is only async raises this.
            has_own_arun = not type(tool)._arun.__module__.startswith("langchain_core")
            if has_own_arun or getattr(tool, "coroutine", None):
                return awaited(given)
            raise

    return handler


def _langchain_result(output: Any) -> Any:
    if not _is_langchains(output, "ToolMessage"):
        return output
    if output.status == "error":
        raise ToolError(str(output.content))
    return json_or_text(output.content) if isinstance(output.content, str) else output.content
