"""Opening the record, and turning SQLite's failures into errors that name the file."""

import glob
import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from urllib.parse import quote

from hermes_core.errors import RunError, UsageError
from hermes_core.files.locks import only_writer, remove_if_stale
from hermes_core.files.reading import data_dir
from hermes_core.record.migrations import migrate, pending_migrations

IN_MEMORY = Path(":memory:")
_BUSY_SECONDS = 30


class Database:
    def __init__(self, path: Path | None) -> None:
        self.path = _located(path)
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

    @classmethod
    @contextmanager
    def for_reading(cls, path: Path | None) -> Iterator[Self]:
        """Open the record, or a copy if it is read-only, since SQLite writes even to read."""
        file = _located(path)
        is_read_only = file.is_file() and not all(
            os.access(p, os.W_OK) for p in (file, file.parent)
        )
        with TemporaryDirectory() as folder:
            if is_read_only:
                _copy(file, Path(folder, "copy"))
            with closing(cls(Path(folder, "copy") if is_read_only else file)) as database:
                database.path = file
                yield database

    def close(self) -> None:
        self._db.close()
        self._claims.close()

    def claim(self, session_id: str) -> None:
        """Be the session's only writer, until `close`."""
        if self.path != IN_MEMORY:
            lock_file = Path(f"{self.path.resolve()}-{quote(session_id, safe='')}.lock")
            refusal = f"session {session_id} is still running; wait until its turn has ended"
            self._claims.enter_context(only_writer(lock_file, refusal))
            for other in lock_file.parent.glob(f"{glob.escape(self.path.resolve().name)}-*.lock"):
                remove_if_stale(other)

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


def _copy(file: Path, copy: Path) -> None:
    try:
        shutil.copyfile(file, copy)
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{file}-wal", f"{copy}-wal")
    except OSError as error:
        raise UsageError(f"cannot read the record {file}: {error.strerror}") from error


def _located(path: Path | None) -> Path:
    return (path or data_dir() / "sessions.db").expanduser()
