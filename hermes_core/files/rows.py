"""Files that list things, such as tasks or examples: YAML, JSON, JSON Lines or a spreadsheet."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

from hermes_core.errors import UsageError, describe_validation
from hermes_core.files.reading import read_json_lines, read_text
from hermes_core.files.sheets import MergedCell
from hermes_core.files.tables import is_table, read_table
from hermes_core.files.yaml_files import YamlFile, fault_at
from hermes_core.messages import JsonObject

Shape = TypeVar("Shape")
_QUERY_HEADING = re.compile(r'(^|[\t,;])"?query"? *([\t,;]|$)', re.I | re.M)
_MAIN_HEADINGS = {"query", "messages", "conversations", "example"}
_TEXT_KEYS = ("id", "category", "query", "answer", "facts")


def spelled(value: Any) -> Any:
    """A number as text, with no exponent. Anything else stays as it is."""
    return f"{Decimal(repr(value)):f}" if type(value) in (int, float) else value


Text = Annotated[str, BeforeValidator(spelled)]


class Row(BaseModel):
    """An entry of a user's file. Keys may be in any case, and one with no value is ignored."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        tidy = tidied(row)
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if unknown := [key for key in tidy if key not in keys]:
            fault = PydanticCustomError("key", "not one of {keys}", {"keys": ", ".join(keys)})
            place: Any = {"type": fault, "loc": (unknown[0],), "input": row}
            raise ValidationError.from_exception_data(cls.__name__, [place])
        return tidy


def tidied(row: JsonObject) -> JsonObject:
    """The row with its keys in lower case, and without those that have no value."""
    tidy = {str(key).strip().lower(): value for key, value in row.items()}
    if len(tidy) < len(row):
        raise ValueError("two keys differ only in case")
    return {key: value for key, value in tidy.items() if value is not None}


def read_rows(
    path: Path, shape: type[Shape], read_cells: Callable[[dict[str, str]], JsonObject]
) -> list[Shape]:
    """A file's rows, without empty ones. `read_cells` makes one from a spreadsheet's text."""
    text = "" if is_table(path) else read_text(path)
    if is_table(path) or (path.suffix.lower() == ".txt" and _QUERY_HEADING.search(text[:5000])):
        table = read_table(path, ["query"])
        headings = next(iter(table.values()), {})
        if headings and not _MAIN_HEADINGS & {*map(str.lower, headings)}:
            raise UsageError(f"{path} needs a heading query, and has {', '.join(headings)[:200]}")
        for line, cells in table.items():
            merged = [name.lower() for name, cell in cells.items() if isinstance(cell, MergedCell)]
            if "query" in merged:
                raise UsageError(f"{path}, line {line}: a query is merged over rows; unmerge it")
        return validated(f"{path}, line", table, shape, read_cells)
    if re.match(r"\s*\{[ \t]*\S", text):  # JSON Lines, which people also name .json
        return validated(f"{path}, line", read_json_lines(path), shape)
    rows: Any = list[Annotated[shape | None, BeforeValidator(lambda row: row or None)]]  # type: ignore[valid-type]
    lines = re.split("[\n\x85\u2028\u2029]", text)
    return list(filter(None, YamlFile(path, rows, partial(_keep_text, lines)).value))


def validated(
    place: str, rows: dict[Any, Any], shape: type[Shape], prepare: Callable[[Any], Any] = dict.copy
) -> list[Shape]:
    """Validate each row. An error starts with `place` and the row's key."""
    adapter, found = TypeAdapter(shape), []
    for number, row in rows.items():
        try:
            if row := prepare(row) if type(row) is dict else row:
                found.append(adapter.validate_python(row))
        except ValueError as error:
            cause = describe_validation(error) if isinstance(error, ValidationError) else error
            raise UsageError(f"{place} {number}: {cause}".replace("Value error, ", "")) from error
    return found


def _keep_text(lines: list[str], rows: yaml.Node) -> None:
    """Have YAML read text fields as written, and refuse one that it would silently cut up."""
    for row in rows.value if isinstance(rows, yaml.SequenceNode) else ():
        for key, value in row.value if isinstance(row, yaml.MappingNode) else ():
            name = key.value.lower()
            if name in ("then", "after"):
                _keep_text(lines, value)
            elif name == "facts" or (name in _TEXT_KEYS and isinstance(value, yaml.ScalarNode)):
                _as_text(lines, value)


def _as_text(lines: list[str], node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for one, other in pairwise(node.value):
            between = lines[one.end_mark.line][max(one.end_mark.column - 1, 0) :]
            if re.match(r"\d,\d{3}\b", between):
                raise fault_at(
                    other, "one figure or several? Quote it, or put a space after commas"
                )
        for item in node.value:
            _as_text(lines, item)
    elif isinstance(node, yaml.ScalarNode) and not node.style:
        if re.match(r"\s+#\S", lines[node.end_mark.line][node.end_mark.column :]):
            raise fault_at(node, "YAML drops all that follows ' #'; quote the text")
        if not node.tag.endswith("null"):
            node.tag = "tag:yaml.org,2002:str"
