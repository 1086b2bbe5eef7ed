"""Whether a call's arguments, or a JSON answer, are the expected ones."""

import re
import unicodedata
from typing import Any

from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.schemas import alternatives


def differences(given: Any, expected: Any, place: str = "") -> list[str]:
    """An object may have further fields. Case, and quotes around a number, do not count."""
    if isinstance(given, dict) and isinstance(expected, dict):
        fields = [(given.get(key), value, f"{place}.{key}") for key, value in expected.items()]
    elif isinstance(given, list) and isinstance(expected, list) and len(given) == len(expected):
        fields = [(item, expected[n], f"{place}[{n}]") for n, item in enumerate(given)]
    elif _is_same(given, expected):
        return []
    else:
        return [f"{place.lstrip('.') or 'it'} is {to_json(given)}, not {to_json(expected)}"]
    return [difference for field in fields for difference in differences(*field)]


def with_defaults(value: Any, schema: Any, root: JsonObject) -> Any:
    """The value as its tool receives it, with what is left out filled in at any depth."""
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


def _is_same(one: Any, other: Any) -> bool:
    kinds = {type(one), type(other)}
    if kinds in ({str}, {str, int}, {str, float}):
        return _spelling(one, len(kinds) > 1) == _spelling(other, len(kinds) > 1)
    return bool(one == other) and (bool not in kinds or len(kinds) == 1)  # To Python, True is 1.


def _spelling(value: object, is_number: bool) -> str:
    text = unicodedata.normalize("NFC", str(value).strip().casefold())
    return re.sub(r"\.0+$", "", text) if is_number else text
