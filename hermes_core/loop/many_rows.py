"""Answering many rows at once, as JSON lines in the rows' order, in a way that resumes."""

import hashlib
import json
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
Lines = Generator[JsonObject, None, None]


class ManyRows:
    """`setup` is whatever, beside the row and its query, decides an answer."""

    def __init__(
        self, rows: Sequence[RowQuery], setup: object, ask: Callable[[RowQuery], Result], width: int
    ) -> None:
        self._rows, self._setup, self._ask, self._width = rows, to_json(setup), ask, width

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
                for line in self._lines(failed):
                    lines[line["row"] - 1] = line
                    yield line
                if failed:  # The order is kept, so the file is replaced, and all at once.
                    (new := Path(f"{path}.new")).write_bytes(b"".join(map(_as_bytes, lines)))
                    new.replace(path)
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
        return {"row": index + 1, "input": row.fields, **outcome, "key": self._key(index)}

    def _written(self, path: Path) -> list[JsonObject]:
        """The file's lines. It loses its last ones, if they failed or were cut by a kill."""
        with path.open("a+b") as file:
            file.seek(0)
            *whole, cut = file.read().split(b"\n")
            try:
                lines = list(map(json.loads, whole))
                is_ours = all(map(self._is_ours, lines, count()))
            except (ValueError, LookupError, TypeError):
                is_ours = False
            if not (is_ours and b'{"row": '.startswith(cut[:8])):
                raise UsageError(
                    f"{path} holds something other than these rows with this prompt, schema and "
                    "model; choose another --output"
                )
            while lines and "output" not in lines[-1]:
                lines.pop()
            file.truncate(sum(len(text) + 1 for text in whole[: len(lines)]))
        return lines

    def _is_ours(self, line: JsonObject, index: int) -> bool:
        """A row that failed may have been mended since."""
        has_failed = line["row"] == index + 1 and line.keys() == {"row", "input", "error", "key"}
        return line["key"] == self._key(index) or has_failed

    def _key(self, index: int) -> str:
        row = self._rows[index]
        text = json.dumps([index, row.fields, row.query, self._setup])
        return hashlib.sha256(text.encode()).hexdigest()[:8]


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
