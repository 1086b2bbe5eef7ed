"""The record's schema. A released migration is never edited: a change is the next one."""

import sqlite3

from hermes_core.errors import UsageError

APPLICATION_ID = 0x48464331  # "HFC1": tells our files from other SQLite databases.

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
)


def pending_migrations(db: sqlite3.Connection, name: str) -> int:
    """How many migrations the file lacks. Refuses a file that is not ours to change."""
    application, version, tables = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise UsageError(f"{name} is another program's database; choose a different --db")
    if version > len(MIGRATIONS):
        raise UsageError(f"{name} was written by a newer hermes-fc; upgrade to open it")
    return len(MIGRATIONS) - int(version)


def migrate(db: sqlite3.Connection, name: str) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        done = len(MIGRATIONS) - pending_migrations(db, name)  # Another process may have won.
        for migration in MIGRATIONS[done:]:
            for statement in migration:
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
