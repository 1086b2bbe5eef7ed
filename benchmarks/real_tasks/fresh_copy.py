"""Start a public MCP server on a fresh copy of a task set's data, in a temporary folder.

    python fresh_copy.py DATA COMMAND...

DATA is an SQL script, which becomes data.db, or YAML that maps each file's path to its text.
"""

import signal
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import yaml


def fill(folder: Path, data: Path) -> None:
    source = data.read_text(encoding="utf-8")
    if data.suffix == ".sql":
        with closing(sqlite3.connect(folder / "data.db")) as database:
            database.executescript(source)
        return
    for path, text in yaml.safe_load(source).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the folder is removed.
    with tempfile.TemporaryDirectory(prefix="") as folder:
        fill(Path(folder), Path(sys.argv[1]))
        sys.exit(subprocess.call(sys.argv[2:], cwd=folder))
