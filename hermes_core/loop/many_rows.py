"""Answering many rows at once, as JSON lines in the rows' order, in a way that resumes."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from hermes_core.errors import RunError, UsageError
from hermes_core.files.locks import only_writer
from hermes_core.files.queries import RowQuery
from hermes_core.loop.workers import Workers
from hermes_core.messages import JsonObject, to_json
from hermes_core.results import Result


class ManyRows:
    """`setup` is whatever, beside its query, decides a row's answer."""

    def __init__(self, rows: Sequence[RowQuery], setup: object) -> None:
        self._rows, self._setup = rows, to_json(setup)

    def lines(self, ask: Callable[[str], Result], first: int, width: int) -> Iterator[JsonObject]:
        def line(index: int) -> JsonObject:
            row = self._rows[index]
            outcome = {"error": row.fault} if row.fault else _outcome(ask, row.query)
            return {"row": index + 1, "input": row.fields, **outcome, "key": self._key(index)}

        early: dict[int, JsonObject] = {}
        due, workers = first + 1, Workers(lambda call: False)
        with closing(workers.each(line, range(first, len(self._rows)), width)) as finished:
            for each in finished:
                early[each["row"]] = each
                while due in early:
                    yield early.pop(due)
                    due += 1

    @contextmanager
    def resuming(self, path: Path) -> Iterator[tuple[list[JsonObject], Callable[[str], None]]]:
        """The lines that the file already has, and a way to add one."""
        lock_file = path.with_name(f"{path.name}.lock")
        try:
            with only_writer(lock_file, f"another run is writing {path}"), path.open("a+b") as file:

                def add(text: str) -> None:
                    file.write(f"{text}\n".encode())
                    file.flush()

                file.seek(0)
                kept = self._finished(path, written := file.readlines())
                file.truncate(sum(map(len, written[: len(kept)])))
                yield kept, add
        except OSError as error:
            raise RunError(f"cannot write {path}: {error.strerror}") from error

    def _finished(self, path: Path, written: list[bytes]) -> list[JsonObject]:
        refusal = UsageError(
            f"{path} holds something other than these rows with this query, schema and model; "
            "choose another --output"
        )
        if written and not written[-1].endswith(b"\n"):  # A kill may have cut it.
            if not b'{"row": '.startswith(written[-1][:8]):
                raise refusal
            written = written[:-1]
        try:
            lines = list(map(json.loads, written))
            if [line["key"] for line in lines] != list(map(self._key, range(len(lines)))):
                raise refusal
        except (ValueError, LookupError, TypeError) as error:
            raise refusal from error
        while lines and "error" in lines[-1]:  # A server that went down failed all that followed.
            lines.pop()
        return lines

    def _key(self, index: int) -> str:
        text = json.dumps([index, self._rows[index].query, self._setup])
        return hashlib.sha256(text.encode()).hexdigest()[:8]


def _outcome(ask: Callable[[str], Result], query: str) -> JsonObject:
    try:
        result = ask(query)
    except UsageError as error:
        return {"error": str(error)}
    if result.status == "interrupted":
        raise KeyboardInterrupt
    if result.answer is None or result.status != "done":
        return {"error": result.warnings[-1].message}
    return {"output": json.loads(result.answer)}
