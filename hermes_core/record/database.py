"""The record's file: its schema, opening it, and turning SQLite's failures into plain errors."""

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
from hermes_core.messages import Message, ToolCall

IN_MEMORY = Path(":memory:")
_BUSY_SECONDS = 30
APPLICATION_ID = 0x48464331  # "HFC1": tells our files from other SQLite databases.

# A released migration is never edited: a change is the next one.
MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE sessions (
            id TEXT PRIMARY KEY,
            started TEXT NOT NULL,
            kind TEXT NOT NULL
        )""",
        """CREATE TABLE turns (
            id INTEGER PRIMARY KEY,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            model TEXT NOT NULL,
            settings TEXT NOT NULL,
            prompt TEXT NOT NULL,
            tools TEXT NOT NULL,
            tools_file TEXT,
            switched_to TEXT,
            status TEXT,
            warnings TEXT,
            usage TEXT
        )""",
        """CREATE TABLE messages (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            turn_id INTEGER NOT NULL,
            role TEXT NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
            content TEXT NOT NULL,
            reasoning TEXT,
            tool_calls TEXT,
            tool_name TEXT,
            tool_call_id TEXT,
            status TEXT,
            duration_seconds REAL,
            by_runner INTEGER NOT NULL DEFAULT 0,
            timestamp TEXT NOT NULL
        )""",
        "CREATE INDEX sessions_by_start ON sessions (started)",
        "CREATE INDEX turns_by_session ON turns (session_id)",
        "CREATE INDEX messages_by_session ON messages (session_id)",
        "CREATE UNIQUE INDEX one_result_per_call ON messages (session_id, tool_call_id)",
        # In JSON a line break is spelled with a letter, which would join the next word.
        r"""CREATE VIEW message_text (id, text) AS SELECT id, replace(replace(
            iif(role = 'tool', content, '') || ifnull(tool_calls, ''), '\n', ' '), '\t', ' '
        ) || iif(role = 'tool', '', content) FROM messages""",
        # Short prefixes match too many words to gather at search time.
        """CREATE VIRTUAL TABLE message_words
        USING fts5(text, content=message_text, content_rowid=id, prefix='1 2 3 4')""",
        """CREATE TRIGGER index_message AFTER INSERT ON messages BEGIN
            INSERT INTO message_words (rowid, text) SELECT * FROM message_text WHERE id = new.id;
        END""",
        """CREATE TRIGGER forget_message BEFORE DELETE ON messages BEGIN
            INSERT INTO message_words (message_words, rowid, text)
            SELECT 'delete', * FROM message_text WHERE id = old.id;
        END""",
    ),
    (
        "ALTER TABLE messages ADD COLUMN kind TEXT",
        "ALTER TABLE messages ADD COLUMN context TEXT",
        "ALTER TABLE messages ADD COLUMN note TEXT",
    ),
    ("ALTER TABLE messages ADD COLUMN may_write INTEGER",),
)


class Database:
    def __init__(self, path: Path | None) -> None:
        self.path = _located(path)
        self._claims = ExitStack()
        # By session: its first messages, which never change, and their calls by id.
        self.already_read: dict[str, tuple[list[Message], dict[str, ToolCall]]] = {}
        try:
            if self.path != IN_MEMORY and not self.path.exists():
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.path.touch(mode=0o600)  # SQLite gives its side files the same mode.
            self._db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            self._db.row_factory = sqlite3.Row
            needs_migration = self._version() < len(MIGRATIONS)
            self._use_wal()
            self._db.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
            if needs_migration:
                self._migrate()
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

    def _version(self) -> int:
        """How many migrations the file has had. Refuses a file that is not ours to change."""
        application, version, tables = self._db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise UsageError(f"{self.path} is another program's database; choose a different --db")
        if version > len(MIGRATIONS):
            raise UsageError(f"{self.path} was written by a newer hermes-fc; upgrade to open it")
        return int(version)

    def _migrate(self) -> None:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            for migration in MIGRATIONS[self._version() :]:  # Another process may have been first.
                for statement in migration:
                    # A record in memory ends with its turn, so nobody can search it.
                    if self.path != IN_MEMORY or "message_words" not in statement:
                        db.execute(statement)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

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
