"""A query for each row of a file, from a template over the row's fields."""

import re
from dataclasses import dataclass
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.files.reading import parse_json, read_text
from hermes_core.files.tables import heading_key, is_table, read_table
from hermes_core.messages import JsonObject, to_json

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(?!\s*')([^{}\"]+)\}")


@dataclass(frozen=True)
class RowQuery:
    """One row and its query. A row with a `fault` has nothing to ask."""

    fields: JsonObject
    query: str = ""
    fault: str | None = None


def row_queries(
    path: Path, template: str, piped: str | None = None, headings: bool | None = None
) -> list[RowQuery]:
    """Read JSON or a table, and fill in the template. One with no fields gets the whole row."""
    text = piped if piped is not None or is_table(path) else read_text(path)
    wanted = [name for name in _PLACEHOLDER.findall(template) if name]
    is_json = _is_json(path, text)
    rows: list[JsonObject | UsageError]
    if is_json:
        rows = _json_rows(path, text or "")
    else:
        rows = [*read_table(path, wanted, text, headings=headings).values()]
    known = {name: None for row in rows if isinstance(row, dict) for name in row}
    if not known:
        raise next((row for row in rows if isinstance(row, UsageError)), _no_rows(path))
    if len(known) == 1 and headings is None and not (wanted or is_table(path) or is_json):
        raise UsageError(
            f"is {next(iter(known))[:40]!r} a heading or the first row? "
            "Give --headings true or false"
        )
    if unknown := [name for name in wanted if heading_key(name) not in map(heading_key, known)]:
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


def _is_json(path: Path, text: str | None) -> bool:
    looks_it = re.match(r"\s*(\[\s*)?\{", text or "")
    return bool(looks_it) or path.suffix.lower() in (".json", ".jsonl", ".ndjson")


def _json_rows(path: Path, text: str) -> list[JsonObject | UsageError]:
    if text.lstrip().startswith("[") and path.suffix.lower() not in (".jsonl", ".ndjson"):
        items = enumerate(parse_json(text, path), start=1)
        return [_an_object(item, f"{path}, item {number}") for number, item in items]
    lines = enumerate(text.split("\n"), start=1)
    return [_json_row(path, number, line) for number, line in lines if line.strip()]


def _an_object(row: object, place: str) -> JsonObject | UsageError:
    return row if isinstance(row, dict) else UsageError(f"{place}: not an object")


def _json_row(path: Path, number: int, line: str) -> JsonObject | UsageError:
    try:
        return _an_object(parse_json(line, path, number), f"{path}, line {number}")
    except UsageError as error:
        return error


def _filled(template: str, row: JsonObject) -> RowQuery:
    texts = {
        name: value if isinstance(value, str) else to_json(value) for name, value in row.items()
    }
    by_name = {heading_key(name): text for name, text in texts.items()} | texts

    def value(found: re.Match[str]) -> str:
        if not (name := found[1]):
            return found[0][0]  # a doubled brace
        return by_name[name if name in texts else heading_key(name)]

    try:
        query = _PLACEHOLDER.sub(value, template)
    except KeyError as error:
        return RowQuery(row, fault=f"the row has no field {error.args[0]}")
    if not any(_PLACEHOLDER.findall(template)):
        query = "\n".join([query, *(f"{name}: {text}" for name, text in texts.items())]).strip()
    named = [value(found) for found in _PLACEHOLDER.finditer(template) if found[1]]
    used = named or [text for name, text in texts.items() if heading_key(name) != "id"]
    if all(text.strip() in ("", "null") for text in used):
        return RowQuery(row, query, fault="the row is blank")
    return RowQuery(row, query)
