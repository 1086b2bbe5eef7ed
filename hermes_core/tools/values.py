"""Turning what a handler returns into JSON data, and shortening that to fit a prompt."""

import json
import sqlite3
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json as dump_json

from hermes_core.files.wording import say
from hermes_core.messages import to_json

_LEFT_OUT = "rows_left_out"
_MOST_FIELDS = 50  # An object with more keys is cut like a list.
Rows = list[Any] | dict[str, Any]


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
    if pandas and isinstance(value, pandas.DataFrame):
        if any(value.index.names) or list(value.index) != list(range(len(value))):
            value = value.reset_index(allow_duplicates=True)  # These labels are data too.
        rows = value.itertuples(index=False, name=None)
        return [_object(zip(value.columns, row, strict=True)) for row in rows]
    if pandas and isinstance(value, pandas.Series):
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
    every = sorted(_rows_in(content), key=lambda rows: len(to_json(rows)), reverse=True)
    # The longest, and with it the other columns if it is one column of a table.
    longest = every[:1] + [rows for rows in every[1:] if _MOST_FIELDS < len(rows) == len(every[0])]
    return (
        _fitted(content, longest, max_chars)
        or _fitted(content, every, max_chars)
        or say("result_cut", text=text[:max_chars], shown=max_chars, length=len(text))
    )


def _fitted(content: Any, chosen: list[Rows], max_chars: int) -> Any:
    """The content with as many rows of each chosen part as fit, or None if not even one does."""
    cut = partial(_with_first_rows, content, set(map(id, chosen)))
    counts = range(1, max(map(len, chosen), default=0))
    most = bisect_right(counts, max_chars, key=lambda count: len(to_json(cut(count))))
    return cut(most) if most else None


def _rows_in(content: Any) -> Iterator[Rows]:
    """The lists and large objects that are not themselves inside one."""
    if isinstance(content, list) or (isinstance(content, dict) and _holds_rows(content)):
        yield content
    elif isinstance(content, dict):
        for value in content.values():
            yield from _rows_in(value)


def _holds_rows(content: dict[str, Any]) -> bool:
    return len(content) > _MOST_FIELDS or _LEFT_OUT in content


def _with_first_rows(content: Any, chosen_ids: set[int], count: int) -> Any:
    """A copy in which each chosen list or object has `count` rows, and a count of the rest."""
    if id(content) not in chosen_ids:
        if not isinstance(content, dict):
            return content
        return {key: _with_first_rows(value, chosen_ids, count) for key, value in content.items()}
    rows = list(content.items() if isinstance(content, dict) else content)
    if len(rows) <= count:
        return content
    last = dict(rows[-1:]) if isinstance(content, dict) else rows[-1]
    earlier = last.get(_LEFT_OUT) if isinstance(last, dict) else None  # from an earlier cut
    mark = {_LEFT_OUT: len(rows) - count + (earlier - 1 if isinstance(earlier, int) else 0)}
    return dict(rows[:count]) | mark if isinstance(content, dict) else [*rows[:count], mark]
