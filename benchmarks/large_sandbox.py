"""What a sandbox of 100 MB costs each task, as one SQLite file and as a folder of files.

python benchmarks/large_sandbox.py
"""

import os
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from hermes_fc.evaluation.sandbox.copies import Sandbox, TaskFolder

TASKS = 10
FILL = """
CREATE TABLE t (id INTEGER PRIMARY KEY, text);
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 900000)
INSERT INTO t SELECT i, hex(randomblob(50)) FROM n
"""


def run_sql(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def measure(path, change):
    sandbox, copying, comparing = Sandbox([path]), 0, 0
    for _ in range(TASKS):
        started = time.perf_counter()
        folder = TaskFolder(sandbox, [], [Path.cwd()])
        copying += time.perf_counter() - started
        change(folder.mirror.of(path))
        started = time.perf_counter()
        assert len(folder.changes()) == 1
        comparing += time.perf_counter() - started
        started = time.perf_counter()
        folder.remove()
        sandbox.check_untouched()
        copying += time.perf_counter() - started
    print(
        f"{path}, {sandbox.size / 1e6:.0f} MB: {copying / TASKS:.2f} s to copy and remove, "
        f"{comparing / TASKS:.2f} s to find one change"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run_sql("rows.db", FILL)
        measure(Path("rows.db"), lambda db: run_sql(db, "UPDATE t SET text = 'x' WHERE id = 7"))
        Path("files").mkdir()
        for number in range(1000):
            Path("files", str(number)).write_bytes(os.urandom(100_000))
        measure(Path("files"), lambda folder: (folder / "7").write_text("x"))
