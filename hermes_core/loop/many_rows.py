"""Answering many rows at once, as JSON lines in the rows' order, in a way that resumes."""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path

from hermes_core.errors import RunError, UsageError
from hermes_core.files.locks import only_writer
from hermes_core.files.queries import RowQuery
from hermes_core.loop.workers import Workers
from hermes_core.messages import JsonObject, to_json
from hermes_core.results import Result

_REMARKS = {"fallback": "fallback", "unsupported_value": "unsourced", "removed_value": "removed"}
_FOREIGN = "this is not JSON mode's output"
Lines = Generator[JsonObject, None, None]


class RowKeys:
    """A line's key has three parts, for its prompt, the settings and the validators' code."""

    def __init__(self, prompt: object, settings: object, code: str) -> None:
        self._prompt, self._shared = to_json(prompt), [_digest(settings), _digest(code)]

    def parts(self, index: int, row: RowQuery) -> list[str]:
        return [_digest([index, row.fields, row.query, self._prompt]), *self._shared]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]


class ManyRows:
    def __init__(
        self,
        rows: Sequence[RowQuery],
        keys: RowKeys,
        ask: Callable[[RowQuery], Result],
        is_valid: Callable[[object], bool],
        width: int,
    ) -> None:
        self._rows, self._keys, self._width = rows, keys, width
        self._ask, self._is_valid = ask, is_valid

    def answers(self, path: Path | None, begin: Callable[[int], None]) -> Lines:
        """Each new line. With a file, it goes there too, and `begin` is told how many are kept."""
        if path:
            yield from self._lines_into(path, begin)
        else:
            begin(0)
            yield from self._lines(range(len(self._rows)))

    def _lines(self, indices: Sequence[int]) -> Lines:
        early: dict[int, JsonObject] = {}
        workers = Workers(lambda call: False)
        with closing(workers.each(self._line, indices, self._width)) as finished:
            for index in indices:
                while index not in early:
                    line = next(finished)
                    early[line["row"] - 1] = line
                yield early.pop(index)

    def _lines_into(self, path: Path, begin: Callable[[int], None]) -> Lines:
        """The lines that the file lacks or has as failed."""
        try:
            with only_writer(Path(f"{path}.lock"), f"another run is writing {path}"):
                lines = self._written(path)
                failed = [index for index, line in enumerate(lines) if "output" not in line]
                begin(len(lines) - len(failed))
                try:
                    for line in self._lines(failed):
                        lines[line["row"] - 1] = line
                        yield line
                finally:
                    if failed:
                        _rewrite(path, lines)
                with path.open("ab") as file:
                    for line in self._lines(range(len(lines), len(self._rows))):
                        file.write(_as_bytes(line))
                        file.flush()
                        yield line
        except OSError as error:
            raise RunError(f"cannot write {path}: {error.strerror}") from error

    def _line(self, index: int) -> JsonObject:
        row = self._rows[index]
        outcome = {"error": row.fault} if row.fault else _outcome(self._ask, row)
        key = "-".join(self._keys.parts(index, row))
        return {"row": index + 1, "input": row.fields, **outcome, "key": key}

    def _written(self, path: Path) -> list[JsonObject]:
        """The file's lines. It loses its last ones, if they failed or were cut by a kill."""
        with path.open("a+b") as file:
            file.seek(0)
            *whole, cut = re.sub(rb"\n\s+\Z", b"\n", file.read()).split(b"\n")
            faults = [
                *map(self._fault, whole, count()),
                not b'{"row": '.startswith(cut[:8]) and _FOREIGN,
            ]
            for number, fault in enumerate(faults, start=1):
                if fault:
                    raise UsageError(f"{path}, line {number}: {fault}; choose another --output")
            lines = list(map(json.loads, whole))
            while lines and "output" not in lines[-1]:
                lines.pop()
            file.truncate(sum(len(text) + 1 for text in whole[: len(lines)]))
        return lines

    def _fault(self, text: bytes, index: int) -> str | None:
        """Why this line cannot be kept. A row that failed may have been mended since."""
        try:
            line = json.loads(text)
            if line["row"] == index + 1 and line.keys() == {"row", "input", "error", "key"}:
                return None
            written, output = line["key"].split("-"), line["output"]
        except (ValueError, LookupError, TypeError, AttributeError):
            return _FOREIGN
        if index >= len(self._rows) or line.get("input") != self._rows[index].fields:
            return "it is for another row of input, and rows must keep their cells and order"
        now = self._keys.parts(index, self._rows[index])
        if written[:2] not in (now[:1], now[:2]):  # The first format's keys have one part.
            what = "setting" if written[0] == now[0] else "query, prompt, schema or model"
            return f"it was written with a different {what}"
        return None if written == now or self._is_valid(output) else "the schema now rejects it"


def _rewrite(path: Path, lines: list[JsonObject]) -> None:
    """The order is kept, so the file is replaced, and all at once."""
    real = path.resolve()
    (new := Path(f"{real}.new")).touch(0o600)
    new.write_bytes(b"".join(map(_as_bytes, lines)))
    shutil.copymode(real, new)
    new.replace(real)


def _as_bytes(line: JsonObject) -> bytes:
    return f"{to_json(line)}\n".encode()


def _outcome(ask: Callable[[RowQuery], Result], row: RowQuery) -> JsonObject:
    try:
        result = ask(row)
    except UsageError as error:
        return {"error": str(error)}
    if result.status == "interrupted":
        raise KeyboardInterrupt
    if result.answer is None or result.status != "done":
        return {"error": result.warnings[-1].message}
    remarks = {_REMARKS[w.kind]: w.message for w in result.warnings if w.kind in _REMARKS}
    return {"output": json.loads(result.answer), **remarks}
