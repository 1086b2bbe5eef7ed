"""Reading the record: listing, searching and exporting sessions, and deleting them."""

import json
import re
import sqlite3

from hermes_core.errors import UsageError
from hermes_core.messages import Assistant, JsonObject, Message, ToolCall, ToolResult, User
from hermes_core.record.database import Database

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


def last_turn(database: Database, session_id: str) -> sqlite3.Row:
    query = "SELECT * FROM turns WHERE session_id = ? ORDER BY id DESC LIMIT 1"
    if rows := database.rows(query, session_id):
        return rows[0]
    raise UsageError(f"no session {session_id} in {database.path}; see hermes-fc sessions list")


def tool_files(turn: sqlite3.Row) -> list[str]:
    """The column holds one path, or a JSON list of several."""
    text = turn["tools_file"] or "[]"
    return list(json.loads(text)) if text.startswith("[") else [text]


def export_session(database: Database, session_id: str) -> JsonObject:
    """All that is stored, with JSON columns as data."""
    messages = _stored_messages(database, session_id)
    (session,) = database.rows("SELECT * FROM sessions WHERE id = ?", session_id)
    turns = database.rows("SELECT * FROM turns WHERE session_id = ? ORDER BY id", session_id)
    return {
        "format": EXPORT_FORMAT,
        **session,
        "turns": [_decoded(turn, "settings", "tools", "warnings", "usage") for turn in turns],
        "messages": messages,
    }


def read_session(database: Database, session_id: str) -> list[Message]:
    """A session's messages, as the model is shown them."""
    messages: list[Message] = []
    calls: dict[str, ToolCall] = {}
    for stored in _stored_messages(database, session_id):
        try:
            messages.append(_message(stored, calls))
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"message {stored['id']} in {database.path} is damaged; "
                f"hermes-fc sessions show {session_id} prints what is left"
            ) from error
    return messages


def delete_sessions(database: Database, session_ids: list[str]) -> None:
    """Delete all of these, or none if one is unknown."""
    for session_id in session_ids:
        last_turn(database, session_id)
    for session_id in set(session_ids):
        database.claim(session_id)
    with database.transaction() as db:
        db.executemany("DELETE FROM sessions WHERE id = ?", [(each,) for each in session_ids])
        # Until it is merged, the search index still holds the deleted words.
        db.execute("INSERT INTO message_words (message_words) VALUES ('optimize')")


def _stored_messages(database: Database, session_id: str) -> list[JsonObject]:
    last_turn(database, session_id)  # An unknown id is an error, not an empty session.
    rows = database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", session_id)
    return [
        _decoded(row, "context", "content" if row["role"] == "tool" else "tool_calls")
        for row in rows
    ]


def _message(stored: JsonObject, calls: dict[str, ToolCall]) -> Message:
    """`calls` gathers the calls that have been made, by id, for their results to refer to."""
    if stored.get("damaged", {}).keys() - {"context"}:
        raise ValueError("a column is not JSON")
    content, by_runner, kind = stored["content"], bool(stored["by_runner"]), stored["kind"] or ""
    if stored["role"] == "user":
        return User(content, by_runner, kind)
    if stored["role"] == "assistant":
        made = tuple(ToolCall(**call) for call in stored["tool_calls"] or [])
        calls |= {call.id: call for call in made}
        return Assistant(content, made, stored["reasoning"] or "", by_runner, kind)
    call, seconds = calls[stored["tool_call_id"]], stored["duration_seconds"]
    return ToolResult(call, content, stored["status"], seconds, stored["note"] or "", rule=kind)


def _decoded(row: sqlite3.Row, *json_columns: str) -> JsonObject:
    """The row with its JSON columns parsed. One that is not JSON is kept under `damaged`."""
    decoded = dict(row)
    for name in json_columns:
        try:
            decoded[name] = json.loads(row[name] or "null")
        except ValueError:
            decoded[name], decoded.setdefault("damaged", {})[name] = None, str(row[name])
    return decoded
