"""A query for each row of a file, from a template over the row's fields."""

import re
from dataclasses import dataclass
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.files.reading import parse_json
from hermes_core.files.rows import spreadsheet
from hermes_core.messages import JsonObject, to_json

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}\"']+)\}")


@dataclass(frozen=True)
class RowQuery:
    """With a `fault`, there is nothing to ask."""

    fields: JsonObject
    query: str = ""
    fault: str | None = None


def row_queries(path: Path, text: str, template: str) -> list[RowQuery]:
    """`text` is JSON Lines or a spreadsheet. A template with no fields gets the whole row."""
    rows: list[JsonObject | UsageError]
    if path.suffix.lower() in (".csv", ".tsv") or not _is_json_lines(path, text):
        rows = [row for _, row in spreadsheet(path, text) if any(row.values())]
    else:
        lines = enumerate(text.split("\n"), start=1)
        rows = [_json_row(path, number, line) for number, line in lines if line.strip()]
    known = {name: None for row in rows if isinstance(row, dict) for name in row}
    if not known:
        raise next((row for row in rows if isinstance(row, UsageError)), _no_rows(path))
    wanted = [name for name in _PLACEHOLDER.findall(template) if name]
    if unknown := [name for name in wanted if _plain(name) not in map(_plain, known)]:
        raise UsageError(
            f"--query has {{{unknown[0]}}}, but the fields are {', '.join([*known][:30])}; "
            "write a literal brace twice"
        )
    return [
        _filled(template, row) if isinstance(row, dict) else RowQuery({}, fault=str(row))
        for row in rows
    ]


def _no_rows(path: Path) -> UsageError:
    return UsageError(f"{path} has no rows; a spreadsheet needs a line of headings first")


def _is_json_lines(path: Path, text: str) -> bool:
    if path.suffix.lower() == ".json" and text.lstrip().startswith("["):
        raise UsageError(f"{path} is one JSON list; write one object to a line")
    return path.suffix.lower() in (".jsonl", ".ndjson") or text.lstrip().startswith("{")


def _json_row(path: Path, number: int, line: str) -> JsonObject | UsageError:
    try:
        row = parse_json(line, path, number)
    except UsageError as error:
        return error
    return row if isinstance(row, dict) else UsageError(f"{path}, line {number}: not an object")


def _filled(template: str, row: JsonObject) -> RowQuery:
    texts = {name: value if type(value) is str else to_json(value) for name, value in row.items()}
    by_name = {_plain(name): text for name, text in texts.items()} | texts

    def value(found: re.Match[str]) -> str:
        if not (name := found[1]):
            return found[0][0]  # a doubled brace
        return by_name[name if name in texts else _plain(name)]

    try:
        query = _PLACEHOLDER.sub(value, template)
    except KeyError as error:
        return RowQuery(row, fault=f"the row has no field {error.args[0]}")
    if not any(_PLACEHOLDER.findall(template)):
        query = "\n".join([query, *(f"{name}: {text}" for name, text in texts.items())]).strip()
    return RowQuery(row, query)


def _plain(name: str) -> str:
    return name.strip().casefold()
