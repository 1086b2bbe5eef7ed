"""The record's sessions: writing a turn as it happens, and reading, searching and deleting."""

import json
import re
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.events import Event, MessageAdded, ModelSwitched, TurnEnded
from hermes_core.messages import (
    Assistant,
    JsonObject,
    Message,
    System,
    ToolCall,
    ToolResult,
    User,
    to_json,
)
from hermes_core.protocol import Backend, Request
from hermes_core.record.database import Database
from hermes_core.settings import Settings

_GIVEN = "(history given by the caller)"
_OF_A_CALL = ("name", "arguments", "id", "sources")
EXPORT_FORMAT = 1
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")


class Recorder:
    """A listener that commits each message before anything else hears of it."""

    def __init__(
        self,
        database: Database,
        backend: Backend,
        base: Request,
        settings: Settings,
        session_id: str | None = None,
        tool_files: Sequence[Path] = (),
        history: Sequence[Message] = (),
    ) -> None:
        """Start a turn, and store the prompt, tools and settings that the model is given.

        A caller's `history` is stored as a turn of its own, so that it is not taken for a run.
        """
        self._database, self._context = database, dict[str, str]()
        self.session_id = session_id or secrets.token_hex(6)
        database.claim(self.session_id)
        kind = "tools" if base.constraint.json_schema is None else "json"
        prompt, files = backend.render(base), [str(file.resolve()) for file in tool_files]
        with database.transaction() as db:
            if session_id is None:
                _insert(db, "sessions", id=self.session_id, started=_now(), kind=kind)
            turn = {
                "session_id": self.session_id,
                "settings": to_json(settings.for_record()),
                "prompt": prompt,
                "tools": to_json(base.callable_tools),
                "tools_file": to_json(files) if len(files) > 1 else "".join(files) or None,
            }
            if history:
                self._turn_id = _insert(db, "turns", **turn, model=_GIVEN, status="done")
                for message in history:
                    self._add(db, message)
            self._turn_id = _insert(db, "turns", **turn, model=backend.model_name)

    def __call__(self, event: Event) -> None:
        match event:
            case MessageAdded(message):
                with self._database.transaction() as db:
                    self._add(db, message)
            case ModelSwitched():
                self._update_turn(switched_to=event.to)
            case TurnEnded(result):
                self._update_turn(
                    status=result.status,
                    warnings=to_json([asdict(warning) for warning in result.warnings]),
                    usage=to_json(asdict(result.usage)),
                )

    def session(self) -> list[Message]:
        return read_session(self._database, self.session_id)

    def store_tools(self, tools: Sequence[JsonObject]) -> None:
        self._update_turn(tools=to_json(tools))

    def store_context(self, history: Sequence[Message], shown: Sequence[Message]) -> None:
        """Store, with the next reply, how the history was cut to fit that reply's prompt."""
        dropped = len(history) - len(shown)
        pairs = enumerate(zip(history[dropped:], shown, strict=True), start=dropped)
        shortened = {number: cut.content for number, (whole, cut) in pairs if cut is not whole}
        if dropped or shortened:
            self._context = {"context": to_json({"dropped": dropped, "shortened": shortened})}

    def _add(self, db: sqlite3.Connection, message: Message) -> None:
        place = {"session_id": self.session_id, "turn_id": self._turn_id}
        _insert(db, "messages", **place, **_columns(message), **self._context, timestamp=_now())
        self._context = {}

    def _update_turn(self, **columns: str) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        with self._database.transaction() as db:
            db.execute(
                f"UPDATE turns SET {assignments} WHERE id = ?", (*columns.values(), self._turn_id)
            )


def _columns(message: Message) -> dict[str, Any]:
    match message:
        case User():
            return {"role": "user", **asdict(message), "kind": message.kind or None}
        case Assistant():
            calls = [{name: getattr(call, name) for name in _OF_A_CALL} for call in message.calls]
            return {
                "role": "assistant",
                "content": message.content,
                "reasoning": message.reasoning or None,
                "tool_calls": to_json(calls) if calls else None,
                "by_runner": message.by_runner,
                "kind": message.kind or None,
            }
        case ToolResult():
            return {
                "role": "tool",
                "content": to_json(message.content),
                "tool_name": message.call.name,
                "tool_call_id": message.call.id,
                "status": message.status,
                "duration_seconds": message.seconds,
                "note": message.note or None,
                "kind": message.rule or None,
                "may_write": message.may_write,
            }
        case System():
            raise TypeError("the system prompt is stored with the turn, not as a message")


def _insert(db: sqlite3.Connection, table: str, **columns: Any) -> int | None:
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    statement = f"INSERT INTO {table} ({names}) VALUES ({marks})"
    return db.execute(statement, tuple(columns.values())).lastrowid


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def list_sessions(database: Database, limit: int) -> list[sqlite3.Row]:
    """The newest first. A session with no status is running, or its process died."""
    ran = "SELECT count(*) FROM messages WHERE session_id = s.id"
    ran += " AND status NOT IN ('invalid', 'denied')"
    return database.rows(
        f"""SELECT s.id, s.started, t.status, t.model,
            (SELECT count(*) FROM messages WHERE session_id = s.id AND role = 'tool') AS calls,
            ({ran} AND NOT may_write) AS reads, ({ran} AND may_write) AS writes,
            ({ran} AND may_write IS NULL) AS unmarked,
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
    """A session's messages, as the model is shown them. An open record reads each only once."""
    messages, calls = database.already_read.setdefault(session_id, ([], {}))
    for stored in _stored_messages(database, session_id, skip=len(messages)):
        try:
            messages.append(_message(stored, calls))
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"message {stored['id']} in {database.path} is damaged; "
                f"hermes-fc sessions show {session_id} prints what is left"
            ) from error
    return list(messages)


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


def _stored_messages(database: Database, session_id: str, skip: int = 0) -> list[JsonObject]:
    last_turn(database, session_id)  # An unknown id is an error, not an empty session.
    query = "SELECT * FROM messages WHERE session_id = ? ORDER BY id LIMIT -1 OFFSET ?"
    rows = database.rows(query, session_id, skip)
    return [
        _decoded(row, "context", "content" if row["role"] == "tool" else "tool_calls")
        for row in rows
    ]


def _message(stored: JsonObject, calls: dict[str, ToolCall]) -> Message:
    """`calls` gathers the calls that have been made, by id, for their results to refer to."""
    if stored.get("damaged", {}).keys() - {"context"}:
        raise ValueError("a column is not JSON")
    content, by_runner = stored["content"], bool(stored["by_runner"])
    kind: Any = stored["kind"] or ""  # A result's rule is stored in the same column.
    if stored["role"] == "user":
        return User(content, by_runner, kind)
    if stored["role"] == "assistant":
        made = tuple(ToolCall(**call) for call in stored["tool_calls"] or [])
        calls |= {call.id: call for call in made}
        return Assistant(content, made, stored["reasoning"] or "", by_runner, kind)
    call, seconds = calls[stored["tool_call_id"]], stored["duration_seconds"]
    note, may_write = stored["note"] or "", stored.get("may_write")
    mark = None if may_write is None else bool(may_write)
    return ToolResult(call, content, stored["status"], seconds, note, kind, mark)


def _decoded(row: sqlite3.Row, *json_columns: str) -> JsonObject:
    """The row with its JSON columns parsed. One that is not JSON is kept under `damaged`."""
    decoded = dict(zip(row.keys(), row, strict=True))
    for name in json_columns:
        try:
            decoded[name] = json.loads(row[name]) if row[name] else None
        except ValueError:
            decoded[name], decoded.setdefault("damaged", {})[name] = None, str(row[name])
    return decoded
