"""The journal, which lets an experiment skip what it has done, and the line format of our files.

A run that was broken off is resumed. Once one has finished, its tools' data may have changed
unseen, so its tasks run again on the replies that were kept. Those that ran in place do not.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache
from pathlib import Path

from hermes_core.errors import RunError, UsageError
from hermes_core.files.reading import parse_json
from hermes_core.messages import JsonObject
from hermes_fc.evaluation.results import TaskResult

FORMAT = 1


class Journal:
    """Finished tasks by their keys, and the model's replies. With no path, nothing is written."""

    def __init__(self, path: Path | None) -> None:
        self.path, self._digest = path, cache(file_digest)
        self.replies: dict[str, JsonObject] = {}
        self.rows: dict[str, TaskResult] = {}
        self.finished: dict[str, TaskResult] = {}
        self._dates: dict[str, date] = {}
        for line in read_lines(path) if path else ():
            self._keep_replies(line.get("exchanges", ()))
            if line.get("finished"):
                self.finished, self.rows = self.finished | self.rows, {}
            elif "started" in line:
                self._dates[line["tasks"]] = date.fromisoformat(line["started"])
            elif path and "code" in line and line["code"] == self._digests(path, line["code"]):
                self.rows[line["key"]] = TaskResult.from_json(line)

    def add(self, row: TaskResult, code_files: Iterable[str], *, is_final: bool) -> None:
        """Store a run. If final, it is reused until the code that its tools imported changes."""
        self._keep_replies(row.exchanges)
        if is_final:
            self.rows[row.key] = row
        if self.path:
            names = [os.path.relpath(file, self.path.parent.resolve()) for file in code_files]
            code = {"code": self._digests(self.path, names)} if is_final else {}
            append_line(self.path, row.to_json() | code)

    def start_date(self, tasks: str, today: date) -> date:
        """The day on which the tasks with this digest first ran."""
        if tasks not in self._dates and self.path:
            append_line(self.path, {"started": today.isoformat(), "tasks": tasks})
        return self._dates.setdefault(tasks, today)

    def finish(self) -> None:
        if self.path:
            append_line(self.path, {"finished": True})

    def _keep_replies(self, exchanges: Iterable[JsonObject]) -> None:
        for exchange in (each for each in exchanges if each.get("key")):
            self.replies[exchange["key"]] = exchange | {"prompt": ""}

    def _digests(self, journal: Path, names: Iterable[str]) -> dict[str, str | None]:
        return {name: self._digest(journal.parent / name) for name in names}


def read_lines(path: Path) -> Iterator[JsonObject]:
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, text in enumerate(file, start=1):
            try:
                line = parse_json(text, path, number)
            except UsageError:  # Blank, or half written when a run was killed.
                continue
            if not isinstance(line, dict) or line.get("format") != FORMAT:
                raise UsageError(
                    f"{path}, line {number}: not in format {FORMAT}; "
                    "upgrade hermes-fc, or choose another file"
                )
            yield line


def append_line(path: Path, line: JsonObject) -> None:
    data = json.dumps({"format": FORMAT} | line).encode() + b"\n"
    with writing():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                data = data if file.read(1) == b"\n" else b"\n" + data
            file.write(data)


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {error.filename or 'a file'}: {error.strerror}") from error


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def file_digest(path: Path | str) -> str | None:
    with suppress(OSError):
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:24]
    return None


@cache
def code_digest(*patterns: str) -> str:
    """A digest of the hermes-fc source files that match the patterns."""
    root = Path(__file__).parents[2]
    return digest([file_digest(path) for each in patterns for path in sorted(root.glob(each))])
