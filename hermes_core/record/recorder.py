"""Writing a turn to the record as it happens, and reading a session back."""

import json
import secrets
import sqlite3
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hermes_core.errors import UsageError
from hermes_core.events import Event, MessageAdded, ModelSwitched, TurnEnded
from hermes_core.messages import (
    Assistant,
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


class Recorder:
    """A listener that commits each message before anything else hears of it."""

    def __init__(
        self,
        database: Database,
        backend: Backend,
        base: Request,
        settings: Settings,
        session_id: str | None = None,
        tools_file: Path | None = None,
    ) -> None:
        """Open a turn, with all that it takes to tell later what the model was shown."""
        self._database = database
        self.session_id = session_id or secrets.token_hex(6)
        kind = "tools" if base.constraint.json_schema is None else "json"
        prompt = backend.render(base)
        with database.transaction() as db:
            if session_id is None:
                _insert(db, "sessions", id=self.session_id, started=_now(), kind=kind)
            self._turn_id = _insert(
                db,
                "turns",
                session_id=self.session_id,
                model=backend.model_name,
                settings=to_json(settings.for_record()),
                prompt=prompt,
                tools=to_json(base.tools),
                tools_file=str(tools_file.resolve()) if tools_file else None,
            )

    def __call__(self, event: Event) -> None:
        match event:
            case MessageAdded(message):
                with self._database.transaction() as db:
                    place = {"session_id": self.session_id, "turn_id": self._turn_id}
                    _insert(db, "messages", **place, **_columns(message), timestamp=_now())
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


def read_session(database: Database, session_id: str) -> list[Message]:
    last_turn(database, session_id)  # An unknown id is an error, not an empty session.
    messages: list[Message] = []
    calls: dict[str, ToolCall] = {}
    for row in database.rows("SELECT * FROM messages WHERE session_id = ? ORDER BY id", session_id):
        content, by_runner = row["content"], bool(row["by_runner"])
        if row["role"] == "user":
            messages.append(User(content, by_runner))
        elif row["role"] == "assistant":
            made = tuple(ToolCall(**call) for call in json.loads(row["tool_calls"] or "[]"))
            calls |= {call.id: call for call in made}
            messages.append(Assistant(content, made, row["reasoning"] or "", by_runner))
        else:
            call, seconds = calls[row["tool_call_id"]], row["duration_seconds"]
            messages.append(ToolResult(call, json.loads(content), row["status"], seconds))
    return messages


def _columns(message: Message) -> dict[str, Any]:
    match message:
        case User():
            return {"role": "user", "content": message.content, "by_runner": message.by_runner}
        case Assistant():
            return {
                "role": "assistant",
                "content": message.content,
                "reasoning": message.reasoning or None,
                "tool_calls": to_json(list(map(asdict, message.calls))) if message.calls else None,
                "by_runner": message.by_runner,
            }
        case ToolResult():
            return {
                "role": "tool",
                "content": to_json(message.content),
                "tool_name": message.call.name,
                "tool_call_id": message.call.id,
                "status": message.status,
                "duration_seconds": message.seconds,
            }
        case System():
            raise TypeError("the system prompt is stored with the turn, not as a message")


def _insert(db: sqlite3.Connection, table: str, **columns: Any) -> int | None:
    names, marks = ", ".join(columns), ", ".join("?" * len(columns))
    statement = f"INSERT INTO {table} ({names}) VALUES ({marks})"
    return db.execute(statement, tuple(columns.values())).lastrowid


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
