"""Arguments as a tool understands them, so that two spellings of one call compare equal."""

from contextlib import suppress
from datetime import datetime, time
from typing import Any

from hermes_core.messages import JsonObject
from hermes_core.tools.schemas import alternatives


def with_defaults(value: Any, schema: Any, root: JsonObject) -> Any:
    """The value with what is left out filled in, at any depth."""
    for shape in alternatives(schema, root):
        if isinstance(value, list) and "items" in shape:
            return [with_defaults(item, shape["items"], root) for item in value]
        fields = shape.get("properties")
        if isinstance(value, dict) and fields and value.keys() >= {*shape.get("required", ())}:
            defaults = {
                k: f["default"] for k, f in fields.items() if type(f) is dict and "default" in f
            }
            return {k: with_defaults(v, fields.get(k), root) for k, v in (defaults | value).items()}
    return value


def by_meaning(value: Any, schema: Any, root: JsonObject) -> Any:
    """The value in one normal form: times are parsed, and the items of a set are sorted."""
    for shape in alternatives(schema, root):
        if isinstance(value, list) and "items" in shape:
            items = [by_meaning(item, shape["items"], root) for item in value]
            return sorted(items, key=repr) if shape.get("uniqueItems") else items
        if isinstance(value, dict) and (fields := shape.get("properties")):
            return {k: by_meaning(v, fields.get(k), root) for k, v in value.items()}
        if isinstance(value, str) and shape.get("format") in ("date-time", "time"):
            with suppress(ValueError):
                return (time if shape["format"] == "time" else datetime).fromisoformat(value)
    return value
