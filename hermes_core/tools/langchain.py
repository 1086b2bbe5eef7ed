"""Describing and calling LangChain's tools. LangChain is imported only if there is one."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from hermes_core.errors import ToolError
from hermes_core.messages import JsonObject
from hermes_core.parser.literals import json_or_text


def is_a(value: object, class_name: str) -> bool:
    """`isinstance` by the name of a LangChain class, so that LangChain need not be installed."""
    return any(
        (kind.__module__.partition(".")[0], kind.__name__) == ("langchain_core", class_name)
        for kind in type(value).__mro__
    )


def schema_of(tool: Any) -> JsonObject:
    """Its schema, without the arguments that LangChain injects."""
    from langchain_core.utils.function_calling import convert_to_openai_tool

    function: JsonObject = convert_to_openai_tool(tool)["function"]
    if function.get("parameters", {}).get("properties"):  # LangChain ignores misspelt ones.
        function["parameters"] = {"additionalProperties": False} | function["parameters"]
    return function


def handler_of(tool: Any) -> Callable[..., Any]:
    # Only a whole call gets an id and a status, but its result is turned into text.
    fields = getattr(tool.args_schema, "model_fields", {}).values()
    takes_an_id = any("InjectedToolCallId" in repr(field.metadata) for field in fields)
    needs_whole_call = takes_an_id or tool.handle_tool_error or tool.handle_validation_error

    async def awaited(given: JsonObject) -> Any:
        return _content(await tool.ainvoke(given))

    def handler(**arguments: Any) -> Any:
        call = {"type": "tool_call", "id": uuid4().hex, "name": tool.name, "args": arguments}
        given = call if needs_whole_call else arguments
        try:
            return _content(tool.invoke(given))
        except NotImplementedError:  # This is how one that is only async says so.
            has_own_arun = not type(tool)._arun.__module__.startswith("langchain_core")
            if has_own_arun or getattr(tool, "coroutine", None):
                return awaited(given)
            raise

    return handler


def _content(output: Any) -> Any:
    if not is_a(output, "ToolMessage"):
        return output
    if output.status == "error":
        raise ToolError(str(output.content))
    return json_or_text(output.content) if isinstance(output.content, str) else output.content
