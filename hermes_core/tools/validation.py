"""Checking a value or a call against its JSON Schema."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache, partial
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall
from hermes_core.tools.patterns import with_javascript_patterns


def schema_faults(value: Any, schema: JsonObject, *, local_times: bool = False) -> list[str]:
    """Each way in which the value breaks the schema.

    A function that takes a datetime is described as RFC 3339's, which needs an offset. With
    `local_times` it needs none, so that a model does not have to invent one.
    """
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = with_javascript_patterns(jsonschema.validators.validator_for(schema))
    # A $ref to a root that names its draft would go back to the plain validator.
    schema = {key: part for key, part in schema.items() if key != "$schema"}
    formats = validator.FORMAT_CHECKER
    formats = _with_local_times(formats) if local_times else formats
    # An empty registry keeps jsonschema from fetching a $ref over the network.
    checker = validator(schema, format_checker=formats, registry=Registry())
    try:
        return [f"{fault.json_path}: {fault.message}" for fault in checker.iter_errors(value)]
    except Unresolvable as error:
        raise UsageError(f"the schema has a $ref that leads nowhere: {error.ref}") from error


@cache
def _with_local_times(strict: Any) -> Any:
    def conforms(kind: str, text: object) -> bool:
        return not isinstance(text, str) or any(
            strict.conforms(text + ending, kind) for ending in ("", "Z", ":00Z")
        )

    lenient = deepcopy(strict)
    for kind in ("date-time", "time"):
        lenient.checks(kind)(partial(conforms, kind))
    return lenient


def call_faults(call: ToolCall, tools: Sequence[JsonObject]) -> list[str]:
    """What is wrong with a call, for tools that we know only by their schemas."""
    if call.fault:
        return [say("unreadable_call", fault=call.fault)]
    for tool in tools:
        if tool["function"]["name"] == call.name:
            return schema_faults(call.arguments, tool["function"]["parameters"], local_times=True)
    listed = ", ".join(tool["function"]["name"] for tool in tools)
    return [say("unknown_tool", name=call.name, tools=listed or "none")]
