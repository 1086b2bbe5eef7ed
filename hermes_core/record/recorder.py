"""Writing a turn to the record as it happens, and reading a session back."""

import json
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
        """Open a turn, with all that it takes to tell later what the model was shown.

        `history` comes from the caller, and gets a turn of its own, so that it passes for no run.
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

    def note_tools(self, tools: Sequence[JsonObject]) -> None:
        self._update_turn(tools=to_json(tools))

    def note_context(self, history: Sequence[Message], shown: Sequence[Message]) -> None:
        """Keep, with the next reply, how the history was cut to fit the prompt that led to it."""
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


def last_turn(database: Database, session_id: str) -> sqlite3.Row:
    query = "SELECT * FROM turns WHERE session_id = ? ORDER BY id DESC LIMIT 1"
    if rows := database.rows(query, session_id):
        return rows[0]
    raise UsageError(f"no session {session_id} in {database.path}; see hermes-fc sessions list")


def tool_files(turn: sqlite3.Row) -> list[str]:
    """The column holds one path, or a JSON list of several."""
    text = turn["tools_file"] or "[]"
    return list(json.loads(text)) if text.startswith("[") else [text]


def read_session(database: Database, session_id: str) -> list[Message]:
    last_turn(database, session_id)  # An unknown id is an error, not an empty session.
    messages: list[Message] = []
    calls: dict[str, ToolCall] = {}
    for row in database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", session_id):
        try:
            messages.append(_message(row, calls))
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(
                f"message {row['id']} in {database.path} is damaged; "
                f"hermes-fc sessions show {session_id} prints what is left"
            ) from error
    return messages


def _message(row: sqlite3.Row, calls: dict[str, ToolCall]) -> Message:
    """`calls` gathers those that have been made, by id."""
    content, by_runner, kind = row["content"], bool(row["by_runner"]), row["kind"] or ""
    if row["role"] == "user":
        return User(content, by_runner, kind)
    if row["role"] == "assistant":
        made = tuple(ToolCall(**call) for call in json.loads(row["tool_calls"] or "[]"))
        calls |= {call.id: call for call in made}
        return Assistant(content, made, row["reasoning"] or "", by_runner, kind)
    call = calls[row["tool_call_id"]]
    seconds, note = row["duration_seconds"], row["note"] or ""
    return ToolResult(call, json.loads(content), row["status"], seconds, note, rule=kind)


def _columns(message: Message) -> dict[str, Any]:
    match message:
        case User():
            return {"role": "user", **asdict(message), "kind": message.kind or None}
        case Assistant():
            return {
                "role": "assistant",
                "content": message.content,
                "reasoning": message.reasoning or None,
                "tool_calls": to_json(list(map(asdict, message.calls))) if message.calls else None,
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
            }
        case System():
            raise TypeError("the system prompt is stored with the turn, not as a message")


def _insert(db: sqlite3.Connection, table: str, **columns: Any) -> int | None:
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    statement = f"INSERT INTO {table} ({names}) VALUES ({marks})"
    return db.execute(statement, tuple(columns.values())).lastrowid


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
