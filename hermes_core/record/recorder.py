"""Writing a turn to the record as it happens."""

import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hermes_core.events import Event, MessageAdded, ModelSwitched, TurnEnded
from hermes_core.messages import Assistant, JsonObject, Message, System, ToolResult, User, to_json
from hermes_core.protocol import Backend, Request
from hermes_core.record.database import Database
from hermes_core.record.sessions import read_session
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

    def note_tools(self, tools: Sequence[JsonObject]) -> None:
        self._update_turn(tools=to_json(tools))

    def note_context(self, history: Sequence[Message], shown: Sequence[Message]) -> None:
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
