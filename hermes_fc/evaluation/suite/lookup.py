"""The one thing that the suite's tool sets share."""

from collections.abc import Mapping
from typing import TypeVar

from hermes_core import ToolError

Value = TypeVar("Value")


def entry(table: Mapping[str, Value], key: object, kind: str) -> Value:
    for name, value in table.items():
        if name.casefold() == str(key).strip().casefold():
            return value
    raise ToolError(f"Unknown {kind}: {key}.")
