"""A query for each row of a file, and the answers as JSON lines that a later run can resume."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from hermes_core.errors import RunError, UsageError
from hermes_core.files.locks import only_writer
from hermes_core.files.reading import parse_json, read_text
from hermes_core.files.tables import heading_key, is_table, read_table
from hermes_core.loop.threads import Workers
from hermes_core.messages import JsonObject, to_json
from hermes_core.results import Result
from hermes_core.settings import Settings

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(?!\s*')([^{}\"]+)\}")
Lines = Generator[JsonObject, None, None]
# The warnings that a line repeats, and their keys there.
_REMARKS = {
    "fallback": "fallback",
    "unsupported_value": "unsourced",
    "removed_value": "removed",
    "repeated_item": "repeated",
}
_SETTINGS_THAT_CHANGE_A_ROW = {
    *("adapter", "quant", "chat_template", "base_url", "api_mode", "temperature", "seed"),
    *("think", "grammar", "think_tokens", "extract", "fewshot_select"),
    *("fewshot_order", "fewshot_seed", "revision"),
}
_NOT_OURS = "this is not JSON mode's output"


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
    rows: list[JsonObject | UsageError]
    if is_json := _is_json(path, text):
        rows = _json_rows(path, text or "")
    else:
        rows = [*read_table(path, wanted, text, headings=headings).values()]
    known = {name: None for row in rows if isinstance(row, dict) for name in row}
    if not known:
        no_rows = UsageError(f"{path} has no rows; a spreadsheet needs a line of headings first")
        raise next((row for row in rows if isinstance(row, UsageError)), no_rows)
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


class RowKeys:
    """Digests of what a line depends on: its row and prompt, the settings, and the validators."""

    def __init__(self, prompt: object, settings: Settings, validators_code: str) -> None:
        chosen = settings.model_dump(
            mode="json", include=_SETTINGS_THAT_CHANGE_A_ROW, exclude_defaults=True
        )
        chosen["base_url"] = chosen.get("base_url", "").rstrip("/")
        self._prompt, self._shared = to_json(prompt), [_digest(chosen), _digest(validators_code)]

    def parts(self, index: int, row: RowQuery) -> list[str]:
        return [_digest([index, row.fields, row.query, self._prompt]), *self._shared]


@dataclass(frozen=True)
class RowBatch:
    """Asks for `width` rows at a time. `is_valid` judges an output that an earlier run wrote."""

    rows: Sequence[RowQuery]
    keys: RowKeys
    ask: Callable[[str], Result]
    is_valid: Callable[[object], bool]
    width: int

    def answers(self, path: Path | None, begin: Callable[[int], None]) -> Lines:
        """Each new line. A file's failed lines are retried, and then those that it lacks are added.

        `begin` is called first, with the number of the file's lines that are kept.
        """
        if not path:
            begin(0)
            yield from self._lines(range(len(self.rows)))
            return
        try:
            with only_writer(Path(f"{path}.lock"), f"another run is writing {path}"):
                lines = self._read_and_trim(path)
                failed = [index for index, line in enumerate(lines) if "output" not in line]
                begin(len(lines) - len(failed))
                try:
                    for line in self._lines(failed):
                        lines[line["row"] - 1] = line
                        yield line
                finally:
                    if failed:
                        _replace_file(path, lines)
                with path.open("ab") as file:
                    for line in self._lines(range(len(lines), len(self.rows))):
                        file.write(_as_bytes(line))
                        file.flush()
                        yield line
        except OSError as error:
            raise RunError(f"cannot write {path}: {error.strerror}") from error

    def _lines(self, indices: Sequence[int]) -> Lines:
        early: dict[int, JsonObject] = {}
        workers = Workers(lambda call: False)
        with closing(workers.each(self._line, indices, self.width)) as finished:
            for index in indices:
                while index not in early:
                    line = next(finished)
                    early[line["row"] - 1] = line
                yield early.pop(index)

    def _line(self, index: int) -> JsonObject:
        row = self.rows[index]
        outcome = {"error": row.fault} if row.fault else self._outcome(row)
        key = "-".join(self.keys.parts(index, row))
        return {"row": index + 1, "input": row.fields, **outcome, "key": key}

    def _outcome(self, row: RowQuery) -> JsonObject:
        try:
            result = self.ask(row.query)
        except UsageError as error:
            return {"error": str(error)}
        if result.status == "interrupted":
            raise KeyboardInterrupt
        if result.answer is None or result.status != "done":
            return {"error": result.warnings[-1].message}
        remarks = {_REMARKS[w.kind]: w.message for w in result.warnings if w.kind in _REMARKS}
        return {"output": json.loads(result.answer), **remarks}

    def _read_and_trim(self, path: Path) -> list[JsonObject]:
        """The file's lines. Those at its end that failed, or were cut by a kill, are deleted."""
        with path.open("a+b") as file:
            file.seek(0)
            *whole, cut = re.sub(rb"\n\s+\Z", b"\n", file.read()).split(b"\n")
            faults = [self._fault(text, index) for index, text in enumerate(whole)]
            if not b'{"row": '.startswith(cut[:8]):
                faults.append(_NOT_OURS)
            for number, fault in enumerate(faults, start=1):
                if fault:
                    raise UsageError(f"{path}, line {number}: {fault}; choose another --output")
            lines = list(map(json.loads, whole))
            while lines and "output" not in lines[-1]:
                lines.pop()
            file.truncate(sum(len(text) + 1 for text in whole[: len(lines)]))
        return lines

    def _fault(self, text: bytes, index: int) -> str | None:
        """Why this line cannot be kept, if it cannot."""
        try:
            line = json.loads(text)
            if line["row"] == index + 1 and line.keys() == {"row", "input", "error", "key"}:
                return None  # The user may have corrected a failed row, so it need not match.
            written, output = line["key"].split("-"), line["output"]
        except (ValueError, LookupError, TypeError, AttributeError):
            return _NOT_OURS
        if index >= len(self.rows) or line.get("input") != self.rows[index].fields:
            return "it is for another row of input, and rows must keep their cells and order"
        now = self.keys.parts(index, self.rows[index])
        if written[:2] not in (now[:1], now[:2]):  # The first release's keys have one part.
            what = "setting" if written[0] == now[0] else "query, prompt, schema or model"
            return f"it was written with a different {what}"
        return None if written == now or self.is_valid(output) else "the schema now rejects it"


def _replace_file(path: Path, lines: list[JsonObject]) -> None:
    """In one step, so that a kill leaves either the old lines or the new."""
    real = path.resolve()
    (new := Path(f"{real}.new")).touch(0o600)
    new.write_bytes(b"".join(map(_as_bytes, lines)))
    shutil.copymode(real, new)
    new.replace(real)


def _as_bytes(line: JsonObject) -> bytes:
    return f"{to_json(line)}\n".encode()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]
