"""Listing, searching, exporting and deleting sessions."""

import json
import re
import sqlite3

from hermes_core.messages import JsonObject
from hermes_core.record.database import Database
from hermes_core.record.recorder import last_turn

EXPORT_FORMAT = 1
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")


def list_sessions(database: Database, limit: int) -> list[sqlite3.Row]:
    """The newest first. A session with no status is running, or its process died."""
    return database.rows(
        """SELECT s.id, s.started, t.status, t.model,
            (SELECT count(*) FROM messages WHERE session_id = s.id AND role = 'tool') AS calls,
            (SELECT substr(content, 1, 200) FROM messages WHERE session_id = s.id ORDER BY id)
                AS query
        FROM (SELECT * FROM sessions ORDER BY started DESC LIMIT ?) AS s
        JOIN turns AS t ON t.id = (SELECT max(id) FROM turns WHERE session_id = s.id)
        ORDER BY s.started DESC""",
        limit,
    )


def search(database: Database, text: str, limit: int) -> list[sqlite3.Row]:
    """The newest messages that hold every word, or a word that begins with it."""
    words = re.findall(r'[^\s"\x00\ud800-\udfff]+', text)
    if not (phrases := [f'"{word}"*' for word in words if re.search(r"[^\W_]", word)]):
        return []
    if _UNSPACED.search(text):  # The index takes a whole run of such text for one word.
        return database.rows(
            """SELECT session_id, role, timestamp,
                substr(text, max(instr(text, ?3) - 30, 1), 100) AS text
            FROM message_text JOIN messages USING (id) WHERE NOT EXISTS
                (SELECT 1 FROM json_each(?1) WHERE NOT instr(lower(text), lower(value)))
            ORDER BY id DESC LIMIT ?2""",
            json.dumps(words),
            limit,
            words[0],
        )
    return database.rows(
        """SELECT session_id, role, timestamp, snippet(message_words, 0, '', '', '...', 16) AS text
        FROM message_words JOIN messages ON messages.id = message_words.rowid
        WHERE message_words MATCH ? ORDER BY message_words.rowid DESC LIMIT ?""",
        " ".join(phrases),
        limit,
    )


def export_session(database: Database, session_id: str) -> JsonObject:
    """All that is stored, with JSON columns as data."""
    last_turn(database, session_id)
    (session,) = database.rows("SELECT * FROM sessions WHERE id = ?", session_id)
    turns, messages = (
        database.rows(f"SELECT * FROM {table} WHERE session_id = ? ORDER BY id", session_id)
        for table in ("turns", "messages")
    )
    return {
        "format": EXPORT_FORMAT,
        **session,
        "turns": [_decoded(turn, "settings", "tools", "warnings", "usage") for turn in turns],
        "messages": [
            _decoded(message, "context", "content" if message["role"] == "tool" else "tool_calls")
            for message in messages
        ],
    }


def delete_sessions(database: Database, session_ids: list[str]) -> None:
    """All of them, or none if one is unknown."""
    for session_id in session_ids:
        last_turn(database, session_id)
    for session_id in set(session_ids):
        database.claim(session_id)
    with database.transaction() as db:
        db.executemany("DELETE FROM sessions WHERE id = ?", [(each,) for each in session_ids])
        # Until it is merged, the search index still holds the deleted words.
        db.execute("INSERT INTO message_words (message_words) VALUES ('optimize')")


def _decoded(row: sqlite3.Row, *json_columns: str) -> JsonObject:
    """What is no longer JSON is kept as text, under `damaged`."""
    decoded = dict(row)
    for name in json_columns:
        try:
            decoded[name] = json.loads(row[name] or "null")
        except ValueError:
            decoded[name], decoded.setdefault("damaged", {})[name] = None, str(row[name])
    return decoded
