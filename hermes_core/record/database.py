"""Opening the record, and turning SQLite's failures into errors that name the file."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote

from hermes_core.errors import RunError, UsageError
from hermes_core.files.locks import only_writer
from hermes_core.files.reading import data_dir
from hermes_core.record.migrations import migrate, pending_migrations

IN_MEMORY = Path(":memory:")
_BUSY_SECONDS = 30


class Database:
    def __init__(self, path: Path | None) -> None:
        self.path = (path or data_dir() / "sessions.db").expanduser()
        self._claims = ExitStack()
        try:
            if self.path != IN_MEMORY and not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(mode=0o600)  # SQLite gives its side files the same mode.
            self._db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            self._db.row_factory = sqlite3.Row
            needs_migration = pending_migrations(self._db, str(self.path))
            self._use_wal()
            self._db.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
            if needs_migration:
                migrate(self._db, str(self.path))
        except (OSError, sqlite3.Error) as error:
            raise UsageError(
                f"cannot open the record {self.path}: {error}; choose another with --db"
            ) from error

    def close(self) -> None:
        self._db.close()
        self._claims.close()

    def claim(self, session_id: str) -> None:
        """Be the session's only writer, until `close`."""
        if self.path != IN_MEMORY:
            lock_file = Path(f"{self.path.resolve()}-{quote(session_id, safe='')}.lock")
            refusal = f"session {session_id} is still running; resume it when its turn has ended"
            self._claims.enter_context(only_writer(lock_file, refusal))

    def rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise RunError(f"cannot read the record {self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield self._db
        except sqlite3.Error as error:
            raise RunError(f"cannot write the record {self.path}: {error}") from error

    def _use_wal(self) -> None:
        # SQLite's busy timeout does not cover this switch, which racing first runs all attempt.
        give_up_at = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up_at:
                    raise
                time.sleep(0.02)
