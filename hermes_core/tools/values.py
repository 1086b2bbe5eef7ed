"""Turning what a handler returns into JSON data, and shortening that to fit a prompt."""

import json
import sqlite3
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json as dump_json

from hermes_core.files.wording import say
from hermes_core.messages import to_json

_LEFT_OUT = "rows_left_out"


def as_json_data(value: Any) -> Any:
    pandas = sys.modules.get("pandas")  # Only a tool that has imported it can return its types.
    if pandas and (value is pandas.NaT or value is pandas.NA):
        return None
    match value:
        case Enum():
            return as_json_data(value.value)
        case str():
            return value.encode(errors="backslashreplace").decode()
        case bytes() | bytearray():
            return value.decode(errors="backslashreplace")
        case Mapping():
            return _object(value.items())
        case sqlite3.Row():
            return _object(zip(value.keys(), value, strict=True))
        case Set():  # Its own order differs from one process to the next.
            return sorted(map(as_json_data, value), key=to_json)
        case list() | tuple() | Iterator():
            return list(map(as_json_data, value))
        case BaseModel():
            return as_json_data(value.model_dump(by_alias=True))
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        return _object(value.items())
    if is_dataclass(value) and not isinstance(value, type):
        return _object((field.name, getattr(value, field.name)) for field in fields(value))
    if convert := getattr(value, "to_dict", None) or getattr(value, "tolist", None):
        return as_json_data(convert())
    return json.loads(dump_json(value, inf_nan_mode="null", fallback=_unknown))


def _unknown(value: Any) -> Any:
    return as_json_data(iter(value)) if isinstance(value, Iterable) else str(value)


def _object(items: Iterable[tuple[Any, Any]]) -> Any:
    """An object, or a list of pairs if keys repeat, as they may in a table."""
    pairs = [[_key(key), as_json_data(value)] for key, value in items]
    by_key = {key: value for key, value in pairs}  # noqa: C416
    return by_key if len(by_key) == len(pairs) else pairs


def _key(key: Any) -> str:
    data = as_json_data(key)
    if isinstance(data, list):
        return ",".join(map(_key, data))
    return data if isinstance(data, str) else to_json(data)


def shorten(content: Any, max_chars: int) -> Any:
    """The content if it fits. Otherwise whole rows are left out, or else the text's end."""
    text = content if isinstance(content, str) else to_json(content)
    if len(text) <= max_chars:
        return content
    rows = max(_lists(content), key=lambda each: len(to_json(each)), default=[])
    left_out = rows[-1].get(_LEFT_OUT, 0) if rows and isinstance(rows[-1], dict) else 0
    present = len(rows) - 1 if left_out else len(rows)  # It may have been shortened before.
    total = present + left_out

    def with_rows(count: int) -> Any:
        return _replaced(content, rows, [*rows[:count], {_LEFT_OUT: total - count}])

    counts = range(1, present)
    if most := bisect_right(counts, max_chars, key=lambda count: len(to_json(with_rows(count)))):
        return with_rows(most)
    return say("result_cut", text=text[:max_chars], shown=max_chars, length=len(text))


def _lists(content: Any) -> Iterator[list[Any]]:
    if isinstance(content, list):
        yield content
    for item in content.values() if isinstance(content, dict) else ():
        yield from _lists(item)


def _replaced(content: Any, old: list[Any], new: list[Any]) -> Any:
    if isinstance(content, dict):
        return {key: _replaced(value, old, new) for key, value in content.items()}
    return new if content is old else content
