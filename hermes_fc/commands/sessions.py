"""List, show, search, export and delete recorded sessions."""

import argparse
import json
import textwrap
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from hermes_core.errors import UsageError
from hermes_core.fewshot.examples import Example
from hermes_core.files.yaml_files import to_yaml
from hermes_core.messages import JsonObject, to_json
from hermes_core.record import sessions
from hermes_core.record.database import Database
from hermes_core.settings import Settings
from hermes_core.terminal.console import print_answer, print_table
from hermes_core.terminal.flags import positive_number
from hermes_core.wire.openai import as_openai
from hermes_core.wire.transcripts import as_sharegpt

_FOR_TRAINING = {"openai": as_openai, "sharegpt": as_sharegpt}


def add_flags(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True)
    parser.add_argument("--db", type=Path, help=Settings.model_fields["db"].description)
    parsers = {}
    for action in (_list, _show, _search, _export, _delete):
        name = action.__name__.removeprefix("_")
        parsers[name] = actions.add_parser(name, help=action.__doc__)
        parsers[name].set_defaults(action=action)
        parsers[name].add_argument("--db", type=Path, default=argparse.SUPPRESS, help="the record")
    for name in ("list", "search"):
        parsers[name].add_argument("--limit", type=positive_number, default=20, metavar="N")
    for name in ("show", "export", "delete"):
        parsers[name].add_argument("ids", nargs="+", metavar="ID")
    forms = ["record", "bank", *_FOR_TRAINING]
    parsers["export"].add_argument("--format", choices=forms, default="record")
    parsers["search"].add_argument("text", nargs="+", help="put -- before a leading hyphen")


def run(flags: argparse.Namespace) -> int:
    writes = flags.action is _delete
    with closing(Database(flags.db)) if writes else Database.for_reading(flags.db) as database:
        flags.action(database, flags)
    return 0


def _list(database: Database, flags: argparse.Namespace) -> None:
    """The newest sessions."""
    lines = [
        {
            "id": row["id"],
            "started (UTC)": _to_the_minute(row["started"]),
            "status": row["status"] or "unfinished",
            "calls": row["calls"],
            # Earlier releases did not record which tools may write.
            **{name: "?" if row["unmarked"] else row[name] for name in ("reads", "writes")},
            "query": " ".join((row["query"] or "").split())[:70],
        }
        for row in sessions.list_sessions(database, flags.limit)
    ]
    print_table(lines, if_empty="No sessions yet.")


def _search(database: Database, flags: argparse.Namespace) -> None:
    """The newest messages that hold all of the words."""
    lines = [
        {
            "id": row["session_id"],
            "time (UTC)": _to_the_minute(row["timestamp"]),
            "role": row["role"],
            "text": " ".join(row["text"].split())[:200],
        }
        for row in sessions.search(database, " ".join(flags.text), flags.limit)
    ]
    print_table(lines, if_empty="Nothing found.")


def _show(database: Database, flags: argparse.Namespace) -> None:
    """A session's messages, calls and warnings."""
    for session_id in flags.ids:
        for label, text in _transcript(sessions.export_session(database, session_id)):
            # Indented, so that a stored line cannot pass for a label.
            print_answer(f"{label}: {textwrap.indent(text, '    ').lstrip()}")


def _export(database: Database, flags: argparse.Namespace) -> None:
    """Sessions whole, as a bank of examples, or as data for fine-tuning."""
    if flags.format == "record":
        exported = [json.dumps(sessions.export_session(database, each)) for each in flags.ids]
    else:
        exported = [_as_example(database, each, flags.format) for each in flags.ids]
    print("\n".join(exported))


def _as_example(database: Database, session_id: str, form: str) -> str:
    session = sessions.export_session(database, session_id)
    if flaw := next(_flaws(session), None):
        raise UsageError(f"session {session_id} would make a bad example: a turn ended {flaw}")
    try:
        example = Example.of(sessions.read_session(database, session_id))
    except ValueError as error:
        raise UsageError(f"session {session_id} has a turn with no answer") from error
    if form == "bank":
        return to_yaml([example.as_data()]).rstrip()
    tools = session["turns"][-1]["tools"] or []
    return json.dumps(_FOR_TRAINING[form](example.messages(scratch_pad=False), tools))


def _flaws(session: JsonObject) -> Iterator[str]:
    for turn in session["turns"]:
        if turn["status"] != "done":
            yield f"as {turn['status'] or 'unfinished'}"
        has_called = any(m["tool_calls"] for m in session["messages"] if m["turn_id"] == turn["id"])
        for kind in (warning["kind"] for warning in turn["warnings"] or []):
            if kind.startswith("unsupported") or (kind == "narrated_call" and not has_called):
                yield f"with the warning {kind}"


def _delete(database: Database, flags: argparse.Namespace) -> None:
    """Remove sessions for good."""
    sessions.delete_sessions(database, flags.ids)
    print(f"Deleted {', '.join(flags.ids)}.")


def _transcript(session: JsonObject) -> Iterator[tuple[str, str]]:
    yield "session", f"{session['id']}, started {_to_the_minute(session['started'])} UTC"
    for turn in session["turns"]:
        switch = f", then {turn['switched_to']}" if turn["switched_to"] else ""
        yield "model", turn["model"] + switch
        for message in session["messages"]:
            if message["turn_id"] == turn["id"]:
                yield from _message_lines(message)
        yield from (("damaged", text) for text in turn.get("damaged", {}).values())
        for warning in turn["warnings"] or []:
            yield "warning", f"{warning['kind']}: {warning['message']}"
        yield "status", turn["status"] or "unfinished"


def _message_lines(message: JsonObject) -> Iterator[tuple[str, str]]:
    yield from (("damaged", text) for text in message.get("damaged", {}).values())
    if message["reasoning"]:
        yield "reasoning", message["reasoning"]
    if message["role"] == "tool":
        outcome = f"{message['status']} in {message['duration_seconds']:.2f} s"
        yield "result", f"{message['tool_name']} {outcome}: {to_json(message['content'])}"
    elif message["content"]:
        speaker = "runner" if message["by_runner"] else message["role"]
        yield f"{speaker} ({message['kind']})" if message["kind"] else speaker, message["content"]
    for call in message["tool_calls"] or []:
        yield "call", f"{call['name']} {to_json(call['arguments'])}"


def _to_the_minute(timestamp: str) -> str:
    return timestamp[:16].replace("T", " ")
