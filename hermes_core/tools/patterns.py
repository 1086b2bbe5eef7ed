"""A schema's patterns are JavaScript's, such as \\p{L}, though those from Pydantic are Python's."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import Any

import regress

from hermes_core.messages import JsonObject


@lru_cache(maxsize=1024)
def searcher(pattern: str) -> Callable[[str], object]:
    """Raises ValueError if neither language can read the pattern."""
    try:
        return re.compile(pattern).search
    except re.error:
        try:
            return regress.Regex(pattern, flags="u").find
        except regress.RegressError as error:
            raise ValueError(str(error)) from error


@cache
def with_javascript_patterns(plain: Any) -> Any:
    """A class of jsonschema's, which by itself knows only Python's."""
    import jsonschema

    def pattern(_: Any, wanted: str, value: Any, schema: JsonObject) -> Iterator[Exception]:
        if isinstance(value, str) and not searcher(wanted)(value):
            yield jsonschema.ValidationError(f"{value!r} does not match {wanted!r}")

    def by_key(keyword: str, validator: Any, _: Any, value: Any, schema: JsonObject) -> Any:
        """The plain check, with each pattern replaced by the keys that it matches."""
        if isinstance(value, dict) and "patternProperties" in schema:
            matched = {
                f"^{re.escape(key)}$(?#{number})": part
                for number, (wanted, part) in enumerate(schema["patternProperties"].items())
                for key in filter(searcher(wanted), value)
            }
            schema = schema | {"patternProperties": matched or {"(?!)": {}}}
        return plain.VALIDATORS[keyword](validator, schema[keyword], value, schema)

    keyed = {name: partial(by_key, name) for name in ("patternProperties", "additionalProperties")}
    return jsonschema.validators.extend(plain, {"pattern": pattern, **keyed})  # type: ignore[no-untyped-call]
