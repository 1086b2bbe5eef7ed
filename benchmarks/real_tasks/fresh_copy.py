"""Start a public MCP server on a fresh copy of a task set's data, in a temporary folder.

    python fresh_copy.py DATA COMMAND...

DATA is an SQL script, which becomes data.db, or YAML that maps each file's path to its text.
The client sees the folder as /srv/share, so that every run has the same prompts, as a user's would.
"""

import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import yaml

SHOWN_FOLDER = b"/srv/share"


def fill(folder: Path, data: Path) -> None:
    source = data.read_text(encoding="utf-8")
    if data.suffix == ".sql":
        with closing(sqlite3.connect(folder / "data.db")) as database:
            database.executescript(source)
        return
    for path, text in yaml.safe_load(source).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def relay(source, target, old: bytes, new: bytes) -> None:
    with target:
        for line in source:
            target.write(line.replace(old, new))
            target.flush()


def serve(folder: Path, command: list[str]) -> int:
    real = bytes(folder)
    server = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    # Only at the start of a JSON string, so that the same words in a text are left alone.
    requests = (sys.stdin.buffer.raw, server.stdin, b'"' + SHOWN_FOLDER, b'"' + real)
    threading.Thread(target=relay, args=requests, daemon=True).start()
    relay(server.stdout, sys.stdout.buffer, real, SHOWN_FOLDER)
    return server.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the folder is removed.
    with tempfile.TemporaryDirectory() as folder:
        fill(Path(folder), Path(sys.argv[1]))
        sys.exit(serve(Path(folder).resolve(), sys.argv[2:]))
