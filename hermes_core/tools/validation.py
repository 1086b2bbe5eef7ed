"""Checking a value or a call against its JSON Schema."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cache, lru_cache, partial
from typing import Any

import regress

from hermes_core.errors import UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall


def schema_faults(value: Any, schema: JsonObject, *, local_times: bool = False) -> list[str]:
    """Each way in which the value breaks the schema.

    A function that takes a datetime is described as RFC 3339's, which needs an offset. With
    `local_times` it needs none, so that a model does not have to invent one.
    """
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = _with_javascript_patterns(jsonschema.validators.validator_for(schema))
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


@lru_cache(maxsize=1024)
def pattern_searcher(pattern: str) -> Callable[[str], object]:
    """Compile a schema's pattern, or raise ValueError.

    JSON Schema's patterns are JavaScript's, with \\p{L} and the like, but Pydantic writes Python's.
    """
    try:
        return re.compile(pattern).search
    except re.error:
        try:
            return regress.Regex(pattern, flags="u").find
        except regress.RegressError as error:
            raise ValueError(str(error)) from error


@cache
def _with_javascript_patterns(plain: Any) -> Any:
    """Extend a validator class of jsonschema, which knows only Python's patterns."""
    import jsonschema

    def pattern(_: Any, wanted: str, value: Any, schema: JsonObject) -> Iterator[Exception]:
        if isinstance(value, str) and not pattern_searcher(wanted)(value):
            yield jsonschema.ValidationError(f"{value!r} does not match {wanted!r}")

    def by_key(keyword: str, validator: Any, _: Any, value: Any, schema: JsonObject) -> Any:
        """The plain check, with each pattern replaced by the keys that it matches."""
        if isinstance(value, dict) and "patternProperties" in schema:
            matched = {
                f"^{re.escape(key)}$(?#{number})": part
                for number, (wanted, part) in enumerate(schema["patternProperties"].items())
                for key in filter(pattern_searcher(wanted), value)
            }
            schema = schema | {"patternProperties": matched or {"(?!)": {}}}
        return plain.VALIDATORS[keyword](validator, schema[keyword], value, schema)

    keyed = {name: partial(by_key, name) for name in ("patternProperties", "additionalProperties")}
    return jsonschema.validators.extend(plain, {"pattern": pattern, **keyed})  # type: ignore[no-untyped-call]
