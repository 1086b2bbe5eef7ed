"""Files that grow a line at a time, and survive being cut off in the middle of one."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hermes_core.errors import RunError, UsageError
from hermes_core.files.reading import parse_json
from hermes_core.messages import JsonObject

FORMAT = 1


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

    def read(self) -> Iterator[JsonObject]:
        if not self._path.exists():
            return
        with self._path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, start=1):
                try:
                    row = parse_json(line, self._path, number)
                except UsageError:  # Blank, or half written when a run was killed.
                    continue
                if not isinstance(row, dict) or row.get("format") != FORMAT:
                    raise UsageError(
                        f"{self._path}, line {number}: not in format {FORMAT}; "
                        "upgrade hermes-fc, or choose another file"
                    )
                yield row

    def append(self, row: JsonObject) -> None:
        line = json.dumps({"format": FORMAT} | row).encode() + b"\n"
        with self._lock, self._path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line)


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {error.filename or 'a file'}: {error.strerror}") from error
